#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace calve::read::parquet_format {

/// Copies the value at each index, less `base`, to `out`. The values have `width` bytes each.
void Gather(const uint8_t* values, size_t width, std::span<const uint32_t> indices, uint32_t base,
            uint8_t* out);

}  // namespace calve::read::parquet_format
