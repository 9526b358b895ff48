#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "runtime/memory.h"

namespace calve::runtime {

/// A Bloom filter of hashes, with one word to each. Thread-safe.
class Sieve {
 public:
  Sieve(int64_t expected, int64_t max_bytes, std::shared_ptr<MemoryAccount> memory)
      : words_(std::bit_floor(static_cast<uint64_t>(
            std::max<int64_t>(std::min(expected / kHashesPerWord, max_bytes / 8), kMinWords)))),
        memory_(std::move(memory), std::ssize(words_) * 8) {}

  void Add(uint64_t hash) {
    words_[PlaceOf(hash)].fetch_or(BitsOf(hash), std::memory_order_relaxed);
  }
  void AddAll(std::span<const uint64_t> hashes) {
    for (size_t i = 0; i < hashes.size(); ++i) {
      if (i + kHashesAhead < hashes.size()) Prefetch(hashes[i + kHashesAhead]);
      Add(hashes[i]);
    }
  }
  bool MayHave(uint64_t hash) const {
    return (~words_[PlaceOf(hash)].load(std::memory_order_relaxed) & BitsOf(hash)) == 0;
  }
  void Prefetch(uint64_t hash) const { __builtin_prefetch(&words_[PlaceOf(hash)]); }

 private:
  static constexpr int64_t kHashesPerWord = 3;
  static constexpr size_t kHashesAhead = 16;
  static constexpr int64_t kMinWords = 512;

  size_t PlaceOf(uint64_t hash) const { return (hash >> 24) & (words_.size() - 1); }
  static uint64_t BitsOf(uint64_t hash) {
    const auto bit = [hash](int shift) { return uint64_t{1} << ((hash >> shift) & 63); };
    return bit(0) | bit(6) | bit(12) | bit(18);
  }

  std::vector<std::atomic<uint64_t>> words_;
  Reservation memory_;
};

}  // namespace calve::runtime
