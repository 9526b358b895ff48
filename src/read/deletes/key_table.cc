#include "read/deletes/key_table.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace calve::read {

// Slots go by a hash's top bits, so growing moves them in order and misses no cache.
void KeyTable::Reserve(size_t more) {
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

size_t KeyTable::Probe(uint64_t hash, const std::string_view* key) const {
  for (size_t place = hash >> shift_;; place = (place + 1) & (slots_.size() - 1)) {
    const auto [slot_hash, record] = slots_[place];
    if (!record) return place;
    if (slot_hash != hash) continue;
    if (!key || *key == std::string_view(reinterpret_cast<const char*>(record + 1), record->size)) {
      return place;
    }
  }
}

void KeyTable::PrefetchKey(uint64_t hash) const {
  __builtin_prefetch(slots_[Probe(hash, nullptr)].record);
}

void KeyTable::Raise(uint64_t hash, std::string_view key, int64_t sequence_number) {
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

int64_t KeyTable::Find(uint64_t hash, std::string_view key) const {
  const Record* record = slots_[Probe(hash, &key)].record;
  return record ? record->sequence_number : INT64_MIN;
}

size_t KeyTable::bytes() const {
  return slots_.size() * sizeof(Slot) + sieve_.size() * sizeof(uint64_t) + record_bytes_;
}

}  // namespace calve::read
