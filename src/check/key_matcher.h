#pragma once

#include <atomic>
#include <cstdint>
#include <shared_mutex>
#include <span>
#include <vector>

#include "read/columns/arrays.h"
#include "read/deletes/key_table.h"

namespace calve::check {

/// Applies equality deletes as `read::EqualityTable` does, and also learns which of their files
/// match a row. Thread-safe.
class KeyMatcher {
 public:
  /// One flattened array for each part of the key.
  using Keys = std::vector<read::ArrayPtr>;

  KeyMatcher() = default;
  KeyMatcher(const KeyMatcher&) = delete;
  KeyMatcher& operator=(const KeyMatcher&) = delete;
  /// Sets the flags of the files that matched. That waits until now so that a row costs the same
  /// however many files hold its key.
  ~KeyMatcher();

  /// `matched` must outlive this.
  void AddFile(std::span<const Keys> batches, int64_t sequence_number, std::atomic<bool>& matched);
  /// Clears, in `keep`, the rows whose key was deleted after `data_sequence_number`.
  void Apply(const Keys& keys, int64_t data_sequence_number, std::span<uint8_t> keep);

  int64_t bytes() const;

 private:
  /// Sequence numbers.
  struct Key {
    int64_t newest_delete = INT64_MIN;
    int64_t oldest_row = INT64_MAX;
  };
  struct File {
    int64_t sequence_number = 0;
    std::atomic<bool>* matched = nullptr;
    /// In `keys_`.
    std::vector<size_t> places;
  };

  mutable std::shared_mutex mutex_;
  /// From a key to its place in `keys_`.
  read::KeyTable places_;
  std::vector<Key> keys_;
  std::vector<File> files_;
  size_t place_count_ = 0;
};

}  // namespace calve::check
