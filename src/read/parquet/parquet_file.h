#pragma once

#include <memory>

#include "read/file_format.h"

namespace calve::read {

/// libparquet parses the footer and indexes. Pages are decoded here, so that rows can be skipped
/// and selected before they are turned into Arrow.
std::unique_ptr<FileReader> MakeParquetReader(const stream::Execution& execution);

}  // namespace calve::read
