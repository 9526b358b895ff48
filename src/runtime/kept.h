#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <typeindex>

namespace calve::runtime {

/// What lower layers keep for as long as a runtime lives, such as connections and logins: one value
/// of each type. A value must not own the `Resources`, which own it. Thread-safe.
class Kept {
 public:
  /// The value, made from `arguments` if there is none yet. Its constructor must not call this.
  template <typename Value, typename... Arguments>
  std::shared_ptr<Value> Get(const Arguments&... arguments) {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<void>& value = values_[typeid(Value)];
    if (!value) value = std::make_shared<Value>(arguments...);
    return std::static_pointer_cast<Value>(value);
  }

 private:
  std::mutex mutex_;
  std::map<std::type_index, std::shared_ptr<void>> values_;
};

}  // namespace calve::runtime
