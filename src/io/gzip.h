#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/status.h"

namespace calve::io {

/// Whether `bytes` start with gzip's magic number.
bool IsGzip(std::string_view bytes);

/// The contents of every member of a gzip file. Fails where they exceed `limit` bytes.
Result<std::string> Gunzip(std::string_view bytes, size_t limit);

}  // namespace calve::io
