#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <mutex>
#include <random>
#include <stop_token>

namespace calve {

/// The seconds to wait after the `failures`th failure in a row. They double from `first` to
/// `longest`, less a random part of up to half, so that clients who failed together part.
inline double BackoffSeconds(int failures, double first, double longest) {
  thread_local std::minstd_rand random(std::random_device{}());
  return std::min(longest, std::ldexp(first, failures - 1)) *
         std::uniform_real_distribution(0.5, 1.0)(random);
}

/// Sleeps. False where `stop` cut that short.
inline bool Pause(std::chrono::steady_clock::duration time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, time, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace calve
