#pragma once

#include <cstdint>
#include <string_view>

#include "base/status.h"

namespace calve {

/// At least one byte: `4096`, `1.5GB`, `256MiB`. `kB` is 1000 bytes; `KiB` and `K` are 1024.
Result<int64_t> ParseSize(std::string_view text);

}  // namespace calve
