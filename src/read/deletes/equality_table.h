#pragma once

#include <cstdint>
#include <memory_resource>
#include <shared_mutex>
#include <span>
#include <string_view>
#include <vector>

#include "read/columns/arrays.h"

namespace calve::read {

/// Deleted keys, each with the highest sequence number that deletes it. Null matches null, and NaN
/// matches NaN. Thread-safe: one delete file may be added while rows are tested against the others.
///
/// The hash table is ours so that it can prefetch: a large one misses the cache twice for each key,
/// and that is all of its cost.
class EqualityTable {
 public:
  /// One flattened array for each part of the key, all of one length. A struct's part is only
  /// whether it is null.
  using Keys = std::span<const ArrayPtr>;

  void Add(Keys keys, int64_t sequence_number);
  /// `keep` has a 0 or a 1 for each row. Clears those whose key was deleted after
  /// `data_sequence_number`, and gives how many of them were still set.
  int64_t Apply(Keys keys, int64_t data_sequence_number, std::span<uint8_t> keep) const;

  int64_t bytes() const;

 private:
  /// The key's bytes follow it in memory.
  struct Record {
    int64_t sequence_number;
    size_t size;
  };
  struct Slot {
    uint64_t hash = 0;
    Record* record = nullptr;
  };

  /// Makes room for `more` keys. Needed before `Raise`.
  void Reserve(size_t more);
  /// Adds the key, or raises its number.
  void Raise(uint64_t hash, std::string_view key, int64_t sequence_number);
  /// The key's slot, or the empty one where it would go. A null `key` stands for any.
  size_t Probe(uint64_t hash, const std::string_view* key) const;
  void PrefetchSlot(uint64_t hash) const { __builtin_prefetch(&slots_[hash >> shift_]); }

  // The sieve is a Bloom filter with three bits a key, all in one word.
  bool MayHave(uint64_t hash) const { return (SieveBits(hash) & ~sieve_[SieveWord(hash)]) == 0; }
  size_t SieveWord(uint64_t hash) const { return hash >> (shift_ + kSlotsPerWordLog2); }
  static uint64_t SieveBits(uint64_t hash) {
    return uint64_t{1} << (hash & 63) | uint64_t{1} << (hash >> 6 & 63) |
           uint64_t{1} << (hash >> 12 & 63);
  }

  static constexpr int kSlotsPerWordLog2 = 3;
  static constexpr int kFirstSlotsLog2 = 4;

  mutable std::shared_mutex mutex_;
  int shift_ = 64 - kFirstSlotsLog2;
  std::vector<Slot> slots_ = std::vector<Slot>(1 << kFirstSlotsLog2);
  std::vector<uint64_t> sieve_ = std::vector<uint64_t>(slots_.size() >> kSlotsPerWordLog2);
  size_t size_ = 0;
  std::pmr::monotonic_buffer_resource records_;
  size_t record_bytes_ = 0;
};

}  // namespace calve::read
