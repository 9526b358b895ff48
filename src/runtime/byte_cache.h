#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <string>
#include <unordered_map>

namespace calve::runtime {

/// Finds shared values by key for as long as anyone holds them, and itself holds the most recently
/// used up to `capacity` bytes, the last one whatever its size. `Value` has `int64_t bytes()
/// const`, which may grow while it is cached. Not thread-safe.
template <typename Value>
class ByteCache {
 public:
  explicit ByteCache(int64_t capacity) : capacity_(capacity) {}

  /// The value under `key`, from `make()` if there is none.
  template <typename Make>
  std::shared_ptr<Value> GetOrMake(const std::string& key, const Make& make) {
    Entry& entry = entries_[key];
    std::shared_ptr<Value> value = entry.value.lock();
    if (!value) entry.value = value = make();
    Touch(entry, value);
    return value;
  }

  /// Null where there is none.
  std::shared_ptr<Value> Find(const std::string& key) {
    const auto found = entries_.find(key);
    std::shared_ptr<Value> value = found == entries_.end() ? nullptr : found->second.value.lock();
    if (value) Touch(found->second, value);
    return value;
  }

  /// Takes note that the value under `key` has changed in size.
  void Reweigh(const std::string& key) {
    const auto found = entries_.find(key);
    if (found == entries_.end() || !found->second.held) return;
    Weigh(found->second);
    Trim();
  }

  int64_t bytes() const { return bytes_; }

 private:
  struct Entry {
    std::weak_ptr<Value> value;
    std::shared_ptr<Value> held;
    int64_t bytes = 0;
    typename std::list<Entry*>::iterator place;
  };

  void Touch(Entry& entry, const std::shared_ptr<Value>& value) {
    if (entry.held) Release(entry);
    entry.held = value;
    entry.place = recent_.insert(recent_.begin(), &entry);
    Weigh(entry);
    Trim();
  }

  void Weigh(Entry& entry) {
    const int64_t now = entry.held->bytes();
    bytes_ += now - entry.bytes;
    entry.bytes = now;
  }

  void Release(Entry& entry) {
    bytes_ -= entry.bytes;
    entry.bytes = 0;
    recent_.erase(entry.place);
    entry.held.reset();
  }

  void Trim() {
    while (bytes_ > capacity_ && recent_.size() > 1) Release(*recent_.back());
    // Keys of dead values are swept when they have doubled, which keeps the cost constant per call.
    if (entries_.size() < sweep_at_) return;
    std::erase_if(entries_, [](const auto& item) { return item.second.value.expired(); });
    sweep_at_ = 2 * entries_.size() + kFirstSweep;
  }

  static constexpr size_t kFirstSweep = 64;

  const int64_t capacity_;
  int64_t bytes_ = 0;
  size_t sweep_at_ = kFirstSweep;
  std::unordered_map<std::string, Entry> entries_;
  std::list<Entry*> recent_;
};

}  // namespace calve::runtime
