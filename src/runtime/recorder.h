#pragma once

#include <mutex>

#include "calve/metrics.h"
#include "runtime/clock.h"

namespace calve::runtime {

/// Collects the metrics of one execution. Thread-safe. Each call takes a lock, so count per file or
/// batch, not per row.
class Recorder {
 public:
  void Add(int64_t Metrics::* counter, int64_t amount = 1) {
    Update([&](Metrics& metrics) { metrics.*counter += amount; });
  }
  void AddTime(double Metrics::* timer, double seconds) {
    Update([&](Metrics& metrics) { metrics.*timer += seconds; });
  }
  template <typename Change>
  void Update(const Change& change) {
    const std::lock_guard lock(mutex_);
    change(metrics_);
  }

  Metrics Read() const {
    const std::lock_guard lock(mutex_);
    return metrics_;
  }

 private:
  mutable std::mutex mutex_;
  Metrics metrics_;
};

/// Adds the time until its destruction to one timer. The clock and recorder must outlive it.
class ScopedTimer {
 public:
  ScopedTimer(const Clock& clock, Recorder& recorder, double Metrics::* timer)
      : clock_(clock), recorder_(recorder), timer_(timer), start_(clock.Now()) {}
  ScopedTimer(const ScopedTimer&) = delete;
  ScopedTimer& operator=(const ScopedTimer&) = delete;
  ~ScopedTimer() { recorder_.AddTime(timer_, clock_.Now() - start_); }

 private:
  const Clock& clock_;
  Recorder& recorder_;
  double Metrics::* timer_;
  double start_;
};

}  // namespace calve::runtime
