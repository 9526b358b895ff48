#include <algorithm>
#include <array>
#include <cstring>

#include "read/filter/row_filter.h"

namespace calve::read {
namespace {

// Each byte's bits, a byte apiece.
constexpr auto kSpread = [] {
  std::array<std::array<uint8_t, 8>, 256> table{};
  for (unsigned byte = 0; byte < table.size(); ++byte) {
    for (unsigned bit = 0; bit < 8; ++bit) table[byte][bit] = (byte >> bit) & 1U;
  }
  return table;
}();

}  // namespace

bool AnyKept(RowMask keep) {
  return !keep.empty() && std::memchr(keep.data(), 1, keep.size()) != nullptr;
}

void DropRows(RowMask dropped, RowMask keep) {
  for (size_t row = 0; row < keep.size(); ++row) keep[row] &= dropped[row] ^ 1U;
}

void KeepWhereBit(const uint8_t* bitmap, int64_t offset, bool wanted, RowMask keep) {
  const unsigned flip = wanted ? 0 : 0xFFU;
  const auto first_bit = static_cast<size_t>(offset);
  const auto bits_from = [&](size_t row) {
    return kSpread[bitmap[(first_bit + row) / 8] ^ flip].data();
  };
  size_t row = 0;
  const auto one_by_one = [&](size_t end) {
    for (; row < end; ++row) keep[row] &= bits_from(row)[(first_bit + row) % 8];
  };
  one_by_one(std::min(keep.size(), (8 - first_bit % 8) % 8));
  for (; row + 8 <= keep.size(); row += 8) {
    uint64_t kept = 0;
    uint64_t bits = 0;
    std::memcpy(&kept, &keep[row], 8);
    std::memcpy(&bits, bits_from(row), 8);
    kept &= bits;
    std::memcpy(&keep[row], &kept, 8);
  }
  one_by_one(keep.size());
}

}  // namespace calve::read
