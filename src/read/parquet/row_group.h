#pragma once

#include <memory>

#include "read/file_format.h"
#include "read/parquet/file_layout.h"

namespace calve::read::parquet_format {

/// Reads one of `file`'s groups, whose first row is at `first_row`. `file` must outlive it.
std::unique_ptr<RowGroupReader> MakeRowGroupReader(const FileLayout& file, const GroupFacts& group,
                                                   int64_t first_row);

}  // namespace calve::read::parquet_format
