#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <shared_mutex>
#include <span>

#include "read/deletes/key_map.h"
#include "read/deletes/key_rows.h"

namespace calve::read {

/// Deleted keys, each with the highest rank that deletes it. Thread-safe: many threads may add keys
/// at once, and others test rows meanwhile.
class EqualityTable {
 public:
  struct Room {
    /// How many keys it is likely to end with, or zero.
    int64_t expected_keys = 0;
    int64_t most_bytes = INT64_MAX;
  };

  /// Adds the rows that are set in `keep`, or all if that is empty. False if it passed
  /// `most_bytes`, and so left some out.
  bool Add(KeyArrays keys, std::span<const uint8_t> keep, Rank rank, Room room);
  /// `keep` has a 0 or a 1 for each row. Clears those whose key has a higher rank than the data's,
  /// and gives how many of them were still set.
  int64_t Apply(KeyArrays keys, Rank data_rank, std::span<uint8_t> keep) const;

  int64_t size() const { return size_; }
  /// Of its keys' own bytes.
  int64_t stored_bytes() const { return stored_bytes_; }
  int64_t bytes() const { return bytes_; }

 private:
  // So that threads seldom want the same one, and growing copies only a small part at a time.
  static constexpr size_t kMaps = 32;

  std::array<KeyMap, kMaps> maps_;
  mutable std::array<std::shared_mutex, kMaps> mutexes_;
  std::atomic<size_t> calls_ = 0;
  std::atomic<int64_t> size_ = 0;
  std::atomic<int64_t> stored_bytes_ = 0;
  std::atomic<int64_t> bytes_ = sizeof(EqualityTable);
};

}  // namespace calve::read
