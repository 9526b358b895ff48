#pragma once

#include <cstdint>
#include <span>

namespace calve::read {

/// One byte, 0 or 1, for each row.
using RowMask = std::span<uint8_t>;

bool AnyKept(RowMask keep);

/// Clears the rows that are set in `dropped`, which is as long.
void DropRows(RowMask dropped, RowMask keep);

/// Clears the rows whose bit is not `wanted`. The first row's bit is at `offset`.
void KeepWhereBit(const uint8_t* bitmap, int64_t offset, bool wanted, RowMask keep);

}  // namespace calve::read
