#include "read/deletes/held_keys.h"

#include <algorithm>
#include <utility>

namespace calve::read {
namespace {

// For the batch that is being added.
constexpr int64_t kWorkingBytes = 64 << 10;
// If so few keys repeat in this fraction of the room, the rest will not repeat enough to fit.
constexpr int64_t kSampleDivisor = 8;
constexpr int64_t kRepeatsDivisor = 16;

}  // namespace

HeldKeys::HeldKeys(KeyResources& resources)
    : resources_(resources),
      observer_(resources.observe ? resources.observe() : nullptr),
      memory_(resources.execution.memory, 0) {}

HeldKeys::~HeldKeys() {
  resources_.table_bytes -= memory_.bytes();
  resources_.held_bytes -= held_bytes_;
}

// The tables together may take what the stream may hold ahead.
int64_t HeldKeys::Room() const {
  const runtime::MemoryAccount& memory = *resources_.execution.memory;
  const int64_t for_all = std::max(memory.share() / 4 * 3, memory.limit() / 16) - kWorkingBytes;
  return std::max(for_all - (resources_.table_bytes - memory_.bytes()), memory_.bytes());
}

int64_t HeldKeys::ObservedBytes() const {
  return observer_ ? keys_read_ * observer_->bytes_per_key() : 0;
}

// The forecast, as the keys so far correct it.
HeldKeys::Forecast HeldKeys::Outlook() const {
  const int64_t size = table_.size();
  if (keys_read_ == 0) return forecast_;
  const auto keys =
      static_cast<int64_t>(static_cast<double>(forecast_.keys) *
                           (static_cast<double>(keys_kept_) / static_cast<double>(keys_read_)));
  const int64_t each = KeyMap::kBytesPerKey + table_.stored_bytes() / std::max<int64_t>(size, 1) +
                       (observer_ ? observer_->bytes_per_key() : 0);
  return {keys, static_cast<int64_t>(
                    std::min(static_cast<double>(keys) * static_cast<double>(each), 0x1p62))};
}

void HeldKeys::Count(int64_t to_come) {
  const int64_t held = table_.bytes() + ObservedBytes();
  const int64_t in_all = resources_.held_bytes += held - std::exchange(held_bytes_, held);
  const int64_t bytes = std::max(held, to_come <= Room() ? to_come : 0);
  resources_.table_bytes += bytes - memory_.bytes();
  memory_.Resize(bytes);
  resources_.execution.recorder->Update([in_all](Metrics& metrics) {
    metrics.delete_keys_peak_memory = std::max(metrics.delete_keys_peak_memory, in_all);
  });
}

void HeldKeys::Expect(Forecast forecast, bool sets_aside) {
  const std::lock_guard lock(mutex_);
  if (forecast.keys > forecast_.keys) forecast_ = forecast;
  if (sets_aside) Count(Outlook().bytes);
}

bool HeldKeys::Add(const format::ContentFile& file, KeyArrays keys, std::span<const uint8_t> keep,
                   Rank rank) {
  const int64_t count = keys.front()->length;
  const int64_t kept = keep.empty() ? count : std::ranges::count(keep, 1);
  std::unique_lock lock(mutex_);
  keys_read_ += count;
  keys_kept_ += kept;
  const Forecast outlook = Outlook();
  const bool will_fit = outlook.bytes <= Room();
  const EqualityTable::Room room{will_fit ? outlook.keys : 0, Room() - ObservedBytes()};
  lock.unlock();

  if (!table_.Add(keys, keep, rank, room)) return false;
  if (observer_) observer_->OnKeys(file, keys, rank);
  resources_.execution.recorder->Add(&Metrics::delete_keys_loaded, count);

  lock.lock();
  Count(keys_read_ < forecast_.keys ? outlook.bytes : 0);
  return will_fit || memory_.bytes() < Room() / kSampleDivisor ||
         table_.size() < keys_kept_ - keys_kept_ / kRepeatsDivisor;
}

}  // namespace calve::read
