#include "read/deletes/key_map.h"

#include <new>
#include <span>
#include <utility>

#include "runtime/recycling_pool.h"

namespace calve::read {
namespace {

// Keys for each hundred slots: at the most, when all that were expected have come, and after a
// short step. A slot takes 13 bytes with its part of the sieve.
constexpr int64_t kFullLoad = 85;
constexpr int64_t kExpectedLoad = 70;
constexpr int64_t kLeastLoad = 66;
constexpr int64_t kLongStep = 4;
constexpr int64_t kSlotsPerWord = 8;

std::unique_ptr<arrow::Buffer> AllocateForKeys(int64_t bytes) {
  auto buffer = arrow::AllocateBuffer(bytes, runtime::RecyclingPool());
  if (!buffer.ok()) throw std::bad_alloc();
  return std::move(buffer).ValueUnsafe();
}

}  // namespace

void KeyMap::Reserve(int64_t more, int64_t expected) {
  const int64_t wanted = size_ + more;
  const auto holds = [wanted](int64_t slots) { return wanted * 100 <= slots * kFullLoad; };
  if (holds(static_cast<int64_t>(capacity_))) return;
  int64_t slots = expected * 100 / kExpectedLoad;
  if (!holds(slots)) slots = wanted * 100 / kLeastLoad;
  while (holds(slots / kLongStep)) slots /= kLongStep;

  const std::span<const Slot> old(slots_, capacity_);
  const size_t words = slots / kSlotsPerWord + 1;
  const auto old_table = std::exchange(
      table_, AllocateForKeys(
                  static_cast<int64_t>(words * (sizeof(uint64_t) + kSlotsPerWord * sizeof(Slot)))));
  std::memset(table_->mutable_data(), 0, table_->size());
  words_ = words;
  capacity_ = words * kSlotsPerWord;
  sieve_ = table_->data_as<uint64_t>();
  slots_ = reinterpret_cast<Slot*>(table_->mutable_data() + words * sizeof(uint64_t));
  // Places rise with the hash, so this misses no cache.
  for (const Slot& slot : old) {
    if (slot.mark == 0) continue;
    slots_[Probe(uint64_t{slot.high} << 32, [](const Slot& /*other*/) { return false; })] = slot;
    Sift(slot.high);
  }
}

uint32_t KeyMap::Store(std::string_view bytes) {
  const int64_t wanted = stored_size_ + static_cast<int64_t>(RoomForMarked(bytes));
  if (!stored_ || wanted > stored_->size()) {
    if (wanted + wanted / 8 > UINT32_MAX) throw std::bad_alloc();
    // What the slots were made for, unless the keys so far are too few to go by.
    const auto keys = static_cast<int64_t>(capacity_) * (kExpectedLoad + 2) / 100;
    const int64_t foreseen = std::min(wanted * keys / (size_ + 1), wanted * kLongStep);
    auto larger = AllocateForKeys(std::clamp<int64_t>(foreseen, wanted + wanted / 8, UINT32_MAX));
    if (stored_) std::memcpy(larger->mutable_data(), stored_->data(), stored_size_);
    stored_ = std::move(larger);
  }
  char* const start = stored_->mutable_data_as<char>();
  return std::exchange(stored_size_, PutMarked(start + stored_size_, bytes) - start);
}

}  // namespace calve::read
