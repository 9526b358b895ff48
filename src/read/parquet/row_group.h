#pragma once

#include <memory>

#include "read/file_format.h"
#include "read/parquet/file_layout.h"

namespace calve::read::parquet_format {

/// Reads row group `index`, whose first row is at `first_row` of the file. `file` must outlive it.
std::unique_ptr<RowGroupReader> MakeRowGroupReader(const FileLayout& file, int index,
                                                   int64_t first_row);

}  // namespace calve::read::parquet_format
