#pragma once

#include <cstdint>
#include <memory_resource>
#include <string_view>
#include <vector>

namespace calve::read {

/// A hash table from keys, hashed by the caller, to sequence numbers. It is ours so that a caller
/// can prefetch: a large table misses the cache twice for each key, and that is all of its cost.
/// Not thread-safe, except for its const calls.
class KeyTable {
 public:
  /// Makes room for `more` keys. Needed before `Raise`.
  void Reserve(size_t more);

  /// False for most hashes that the table lacks, with no look at the table itself.
  bool MayHave(uint64_t hash) const { return (SieveBits(hash) & ~sieve_[SieveWord(hash)]) == 0; }
  /// Call the first some time before the second, and the second before a lookup.
  void PrefetchSlot(uint64_t hash) const { __builtin_prefetch(&slots_[hash >> shift_]); }
  void PrefetchKey(uint64_t hash) const;

  /// Adds the key, or raises its number.
  void Raise(uint64_t hash, std::string_view key, int64_t sequence_number);
  /// The lowest number there is where the key is absent.
  int64_t Find(uint64_t hash, std::string_view key) const;

  size_t bytes() const;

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

  /// The key's slot, or the empty one where it would go. A null `key` stands for any.
  size_t Probe(uint64_t hash, const std::string_view* key) const;

  // The sieve is a Bloom filter with three bits a key, all in one word.
  size_t SieveWord(uint64_t hash) const { return hash >> (shift_ + kSlotsPerWordLog2); }
  static uint64_t SieveBits(uint64_t hash) {
    return uint64_t{1} << (hash & 63) | uint64_t{1} << (hash >> 6 & 63) |
           uint64_t{1} << (hash >> 12 & 63);
  }

  static constexpr int kSlotsPerWordLog2 = 3;
  static constexpr int kFirstSlotsLog2 = 4;

  int shift_ = 64 - kFirstSlotsLog2;
  std::vector<Slot> slots_ = std::vector<Slot>(1 << kFirstSlotsLog2);
  std::vector<uint64_t> sieve_ = std::vector<uint64_t>(slots_.size() >> kSlotsPerWordLog2);
  size_t size_ = 0;
  std::pmr::monotonic_buffer_resource records_;
  size_t record_bytes_ = 0;
};

}  // namespace calve::read
