#pragma once

#include <chrono>
#include <future>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

namespace calve::sql {

/// The answer to a request that is worth only a short wait. Thread-safe.
template <typename Value>
class Background {
 public:
  /// Starts `work` on a thread that nobody joins, unless it is under way or has just answered.
  /// Gives the latest answer, if there is one within `patience` of that start.
  template <typename Work>
  std::optional<Value> Get(std::chrono::seconds patience, Work work) {
    const std::scoped_lock lock(mutex_);
    const auto now = std::chrono::steady_clock::now();
    if (!next_.valid() && (!latest_ || now - started_at_ > kKeptFor)) {
      std::packaged_task<Value()> task(std::move(work));
      next_ = task.get_future();
      started_at_ = now;
      std::thread(std::move(task)).detach();
    }
    if (next_.valid() && next_.wait_until(started_at_ + patience) == std::future_status::ready) {
      latest_.emplace(next_.get());
    }
    return latest_;
  }

 private:
  static constexpr std::chrono::seconds kKeptFor{60};

  std::mutex mutex_;
  std::chrono::steady_clock::time_point started_at_;
  std::future<Value> next_;
  std::optional<Value> latest_;
};

}  // namespace calve::sql
