#pragma once

#include <cstdint>
#include <shared_mutex>
#include <span>

#include "read/columns/arrays.h"
#include "read/deletes/key_table.h"

namespace calve::read {

/// Deleted keys, each with the highest sequence number that deletes it. Null matches null, and NaN
/// matches NaN. Thread-safe: one delete file may be added while rows are tested against the others.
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
  mutable std::shared_mutex mutex_;
  KeyTable table_;
};

}  // namespace calve::read
