#include "read/deletes/equality_table.h"

#include <mutex>

#include "read/deletes/key_rows.h"

namespace calve::read {
namespace {

// How many keys ahead memory is asked for.
constexpr size_t kPrefetchDistance = 16;

}  // namespace

void EqualityTable::Add(Keys keys, int64_t sequence_number) {
  KeyRows rows(keys);
  const std::vector<uint64_t>& hashes = rows.hashes();
  const std::unique_lock lock(mutex_);
  table_.Reserve(hashes.size());
  for (size_t row = 0; row < hashes.size(); ++row) {
    if (row + kPrefetchDistance < hashes.size())
      table_.PrefetchSlot(hashes[row + kPrefetchDistance]);
    table_.Raise(hashes[row], rows.At(static_cast<int64_t>(row)), sequence_number);
  }
}

int64_t EqualityTable::Apply(Keys keys, int64_t data_sequence_number,
                             std::span<uint8_t> keep) const {
  KeyRows rows(keys);
  const uint64_t* const hashes = rows.hashes().data();
  const auto suspects = std::make_unique_for_overwrite<uint32_t[]>(keep.size());
  const std::shared_lock lock(mutex_);
  size_t count = 0;
  for (uint32_t row = 0; row < keep.size(); ++row) {
    suspects[count] = row;
    count += keep[row] & static_cast<uint8_t>(table_.MayHave(hashes[row]));
  }
  int64_t removed = 0;
  for (size_t i = 0; i < count; ++i) {
    if (i + 2 * kPrefetchDistance < count)
      table_.PrefetchSlot(hashes[suspects[i + 2 * kPrefetchDistance]]);
    if (i + kPrefetchDistance < count) table_.PrefetchKey(hashes[suspects[i + kPrefetchDistance]]);
    const uint32_t row = suspects[i];
    if (table_.Find(hashes[row], rows.At(row)) <= data_sequence_number) continue;
    keep[row] = 0;
    ++removed;
  }
  return removed;
}

int64_t EqualityTable::bytes() const {
  const std::shared_lock lock(mutex_);
  return static_cast<int64_t>(table_.bytes());
}

}  // namespace calve::read
