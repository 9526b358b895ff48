#include "runtime/range_cache.h"

namespace calve::runtime {
namespace {

constexpr int64_t kBudgetDivisor = 4;
// No one entry may push out more than this fraction of the rest.
constexpr int64_t kMinEntries = 4;
constexpr int64_t kEntryOverhead = 256;

}  // namespace

RangeCache::RangeCache(std::shared_ptr<MemoryBudget> budget)
    : account_(std::make_shared<MemoryAccount>(std::move(budget))),
      capacity_(account_->limit() / kBudgetDivisor),
      entries_(capacity_) {}

std::shared_ptr<const RangeCache::Entry> RangeCache::Find(const std::string& key) {
  const std::lock_guard lock(mutex_);
  return entries_.Find(key);
}

void RangeCache::Put(const std::string& key, Entry entry, int64_t bytes_held) {
  const int64_t bytes = bytes_held + std::ssize(key) + kEntryOverhead;
  if (bytes > capacity_ / kMinEntries) return;
  entry.memory = Reservation(account_, bytes);
  const std::lock_guard lock(mutex_);
  entries_.GetOrMake(key, [&] { return std::make_shared<Entry>(std::move(entry)); });
}

}  // namespace calve::runtime
