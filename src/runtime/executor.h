#pragma once

#include <functional>
#include <memory>

namespace calve::runtime {

/// Runs jobs later; inside `Submit` only if it can get no thread. Jobs must not throw. Thread-safe.
class Executor {
 public:
  virtual ~Executor() = default;
  virtual void Submit(std::function<void()> job) = 0;
};

/// A first-in, first-out pool that starts threads as jobs need them, up to `max_threads`.
/// Its destructor runs the jobs that are left, and may be reached from one of them.
std::unique_ptr<Executor> MakeThreadPool(int max_threads);

}  // namespace calve::runtime
