#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "read/columns/vectorised.h"

namespace calve::read::parquet_format {

/// The definition and repetition levels of the entries that one read gave.
struct Levels {
  int64_t count = 0;
  /// Empty where every entry has a value.
  std::vector<uint8_t> definition;
  /// Empty where the leaf is in no list or map.
  std::vector<uint8_t> repetition;
};

/// How many of the numbers below `count` pass a test, which should capture by value.
template <typename Test>
int64_t CountPassing(int64_t count, Test passes) {
  return Vectorised([=] {
    // A sum of one byte fills a vector with eight times as many.
    constexpr int64_t kBlock = 224;
    int64_t total = 0;
    for (int64_t first = 0; first < count; first += kBlock) {
      uint8_t sum = 0;
      for (int64_t i = first, end = std::min(first + kBlock, count); i < end; ++i) sum += passes(i);
      total += sum;
    }
    return total;
  });
}

inline int64_t CountAtLeast(std::span<const uint8_t> levels, uint8_t least) {
  return CountPassing(std::ssize(levels), [=](int64_t i) { return levels[i] >= least; });
}

}  // namespace calve::read::parquet_format
