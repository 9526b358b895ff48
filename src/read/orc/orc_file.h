#pragma once

#include <memory>

#include "read/file_format.h"

namespace calve::read {

/// Reads through liborc itself. Arrow's adapter would wrap timestamps past 2262, and shows no
/// statistics.
std::unique_ptr<FileReader> MakeOrcReader(const stream::Execution& execution);

}  // namespace calve::read
