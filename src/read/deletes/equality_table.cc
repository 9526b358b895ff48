#include "read/deletes/equality_table.h"

#include <algorithm>
#include <bit>
#include <mutex>
#include <utility>

#include "read/deletes/key_rows.h"

namespace calve::read {
namespace {

// How many keys ahead memory is asked for.
constexpr size_t kPrefetchDistance = 16;

}  // namespace

// Slots go by a hash's top bits, so growing moves them in order and misses no cache.
void EqualityTable::Reserve(size_t more) {
  const size_t wanted = size_ + more + (size_ + more) / 2 + 1;
  if (wanted <= slots_.size()) return;
  const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(std::bit_ceil(wanted)));
  shift_ = 64 - std::countr_zero(slots_.size());
  sieve_.assign(slots_.size() >> kSlotsPerWordLog2, 0);
  for (const Slot& slot : old) {
    if (!slot.record) continue;
    size_t place = slot.hash >> shift_;
    while (slots_[place].record) place = (place + 1) & (slots_.size() - 1);
    slots_[place] = slot;
    sieve_[SieveWord(slot.hash)] |= SieveBits(slot.hash);
  }
}

size_t EqualityTable::Probe(uint64_t hash, const std::string_view* key) const {
  for (size_t place = hash >> shift_;; place = (place + 1) & (slots_.size() - 1)) {
    const auto [slot_hash, record] = slots_[place];
    if (!record) return place;
    if (slot_hash != hash) continue;
    if (!key || *key == std::string_view(reinterpret_cast<const char*>(record + 1), record->size)) {
      return place;
    }
  }
}

void EqualityTable::Raise(uint64_t hash, std::string_view key, int64_t sequence_number) {
  Slot& slot = slots_[Probe(hash, &key)];
  if (slot.record) {
    slot.record->sequence_number = std::max(slot.record->sequence_number, sequence_number);
    return;
  }
  void* memory = records_.allocate(sizeof(Record) + key.size(), alignof(Record));
  slot = {hash, new (memory) Record{sequence_number, key.size()}};
  key.copy(reinterpret_cast<char*>(slot.record + 1), key.size());
  record_bytes_ += sizeof(Record) + key.size();
  sieve_[SieveWord(hash)] |= SieveBits(hash);
  ++size_;
}

void EqualityTable::Add(Keys keys, int64_t sequence_number) {
  KeyRows rows(keys);
  const std::vector<uint64_t>& hashes = rows.hashes();
  const std::unique_lock lock(mutex_);
  Reserve(hashes.size());
  for (size_t row = 0; row < hashes.size(); ++row) {
    if (row + kPrefetchDistance < hashes.size()) PrefetchSlot(hashes[row + kPrefetchDistance]);
    Raise(hashes[row], rows.At(static_cast<int64_t>(row)), sequence_number);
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
    count += keep[row] & static_cast<uint8_t>(MayHave(hashes[row]));
  }
  int64_t removed = 0;
  for (size_t i = 0; i < count; ++i) {
    if (i + 2 * kPrefetchDistance < count)
      PrefetchSlot(hashes[suspects[i + 2 * kPrefetchDistance]]);
    if (i + kPrefetchDistance < count) {
      __builtin_prefetch(slots_[Probe(hashes[suspects[i + kPrefetchDistance]], nullptr)].record);
    }
    const uint32_t row = suspects[i];
    const std::string_view key = rows.At(row);
    const Record* record = slots_[Probe(hashes[row], &key)].record;
    if (!record || record->sequence_number <= data_sequence_number) continue;
    keep[row] = 0;
    ++removed;
  }
  return removed;
}

int64_t EqualityTable::bytes() const {
  const std::shared_lock lock(mutex_);
  return static_cast<int64_t>(slots_.size() * sizeof(Slot) + sieve_.size() * sizeof(uint64_t) +
                              record_bytes_);
}

}  // namespace calve::read
