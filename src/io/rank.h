#pragma once

#include <array>
#include <compare>
#include <cstdint>

namespace calve::io {

/// Who goes first when requests must wait. Consumers take turns, and each has its earliest place
/// served first. A plain value.
struct Rank {
  uintptr_t consumer = 0;
  std::array<int64_t, 3> place{};

  auto operator<=>(const Rank& other) const = default;
};

}  // namespace calve::io
