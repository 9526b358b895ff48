#include "runtime/commons.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace calve::runtime {
namespace {

// A load that hangs must not hold up those after it for long.
constexpr std::chrono::seconds kLongestWaitForARound{5};

}  // namespace

Result<AnyValue> SharedValues::Borrow(const std::string& key, const Terms& terms,
                                      const MakeValue& make) {
  std::vector<AnyValue> released;
  std::unique_lock lock(mutex_);
  // It stays while it is being made.
  Slot& slot = slots_[key];
  if (AnyValue value = Use(slot)) return value;
  if (const auto making = slot.making; making.valid()) {
    lock.unlock();
    return making.get();
  }
  std::promise<Result<AnyValue>> promise;
  slot.making = promise.get_future();
  lock.unlock();
  Result<AnyValue> made = Guarded(make);
  promise.set_value(made);

  lock.lock();
  const AnyValue value = made.ValueOr(nullptr);
  const double now = clock_->Now();
  const Slot old = std::exchange(slot, {{}, value, value, terms, now, ++uses_, now});
  released = Trim();
  lock.unlock();
  return made;
}

AnyValue SharedValues::Find(const std::string& key) {
  const std::lock_guard lock(mutex_);
  const auto found = slots_.find(key);
  return found == slots_.end() ? nullptr : Use(found->second);
}

void SharedValues::Shorten(const std::string& key, double lifetime) {
  const std::lock_guard lock(mutex_);
  const auto found = slots_.find(key);
  if (found == slots_.end()) return;
  found->second.terms.lifetime = std::min(found->second.terms.lifetime, lifetime);
}

AnyValue SharedValues::Use(Slot& slot) {
  const double now = clock_->Now();
  if (now - slot.made_at >= slot.terms.lifetime) return nullptr;
  slot.used_at = now;
  slot.last_use = ++uses_;
  return slot.value.lock();
}

std::vector<AnyValue> SharedValues::Trim() {
  std::erase_if(slots_, [](const auto& entry) {
    return entry.second.value.expired() && !entry.second.making.valid();
  });
  std::vector<Slot*> holding;
  for (auto& [key, slot] : slots_) {
    if (slot.held) holding.push_back(&slot);
  }
  std::ranges::sort(holding, std::greater(), &Slot::last_use);
  const double now = clock_->Now();
  std::vector<AnyValue> released;
  int64_t room = capacity_;
  for (Slot* slot : holding) {
    if (slot->terms.weight <= room && now - slot->made_at < slot->terms.lifetime &&
        now - slot->used_at < idle_life_) {
      room -= slot->terms.weight;
    } else {
      released.push_back(std::move(slot->held));
    }
  }
  return released;
}

Result<AnyValue> FreshLoads::Load(const std::string& key, const MakeValue& load) {
  std::unique_lock lock(mutex_);
  if (const Round next = by_key_[key].next) {
    lock.unlock();
    return next->get();
  }
  std::promise<Result<AnyValue>> promise;
  const auto round = std::make_shared<Round::element_type>(promise.get_future());
  if (Round running = by_key_[key].running) {
    by_key_[key].next = round;
    lock.unlock();
    running->wait_for(kLongestWaitForARound);
    running.reset();
    lock.lock();
  }
  Rounds earlier = std::exchange(by_key_[key], {round, nullptr});
  lock.unlock();
  earlier = {};
  Result<AnyValue> loaded = Guarded(load);
  promise.set_value(loaded);

  lock.lock();
  const auto found = by_key_.find(key);
  if (found != by_key_.end() && found->second.running == round && !found->second.next) {
    by_key_.erase(found);
  }
  lock.unlock();
  return loaded;
}

}  // namespace calve::runtime
