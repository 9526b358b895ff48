#pragma once

#include <cstring>

namespace calve {

/// The value whose bytes are at `address`, which need not be aligned.
template <typename T>
T LoadAs(const void* address) {
  T value;
  std::memcpy(&value, address, sizeof(T));
  return value;
}

}  // namespace calve
