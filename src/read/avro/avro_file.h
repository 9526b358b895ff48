#pragma once

#include <memory>

#include "read/file_format.h"

namespace calve::read {

/// Reads an Avro data or delete file. Its row groups are runs of blocks.
///
/// Rows have their true positions wherever the task has a use for them: it has position deletes, or
/// selects or tests `_pos` or `_row_id`. Such a task is one run, which also fetches the blocks
/// before its range. Any other is cut into runs that are read in parallel and each count from zero.
std::unique_ptr<FileReader> MakeAvroReader();

}  // namespace calve::read
