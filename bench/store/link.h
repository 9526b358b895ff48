#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <thread>

namespace calve::store {

// A bandwidth that those who send over it share evenly. Zero means no limit. Thread-safe.
class Link {
 public:
  explicit Link(uint64_t bytes_per_second) : bytes_per_second_(bytes_per_second) {}

  // About 3 ms of it: an even flow, for few wake-ups.
  uint64_t chunk() const {
    return bytes_per_second_ == 0
               ? kLongestChunk
               : std::clamp<uint64_t>(bytes_per_second_ / 333, kShortestChunk, kLongestChunk);
  }

  // Starts the clock for a link that one reply has to itself.
  void Begin() {
    const std::lock_guard lock(mutex_);
    free_at_ = Clock::now();
  }

  // Returns once so many bytes would have passed.
  void Carry(uint64_t bytes) {
    if (bytes_per_second_ == 0) return;
    std::unique_lock lock(mutex_);
    const auto due = free_at_ =
        std::max(free_at_, Clock::now() - kCatchUp) +
        std::chrono::nanoseconds(bytes * std::nano::den / bytes_per_second_);
    lock.unlock();
    std::this_thread::sleep_until(due);
  }

 private:
  using Clock = std::chrono::steady_clock;

  static constexpr uint64_t kShortestChunk = 1 << 10;
  static constexpr uint64_t kLongestChunk = 256 << 10;
  // A thread that woke late may catch up by this much. A client that stalled earns no burst.
  static constexpr auto kCatchUp = std::chrono::milliseconds(5);

  const uint64_t bytes_per_second_;
  std::mutex mutex_;
  Clock::time_point free_at_;
};

}  // namespace calve::store
