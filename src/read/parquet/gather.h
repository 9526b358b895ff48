#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "read/columns/selection.h"

namespace calve::read::parquet_format {

/// Copies the value at each index to `out`. The values have `width` bytes each.
void Gather(const uint8_t* values, size_t width, std::span<const uint32_t> indices, uint8_t* out);
/// The same for a selection of some, but not all.
void Pick(const uint8_t* values, size_t width, const Selection& wanted, uint8_t* out);

}  // namespace calve::read::parquet_format
