#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <concepts>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <utility>

#include "python/failure.h"

// Python handles signals on its main thread alone, and only when that thread asks. So whatever may
// block runs on a thread of its own, and the caller only waits for it.
namespace calve::python {

/// Call once, when the module is loaded.
void WatchForkAndExit();

/// Whether this is the thread on which Python runs signal handlers.
bool IsMainThread();

/// Differs between a process and the children that it forks. Thread-safe, and no system call.
int ForkCount();

/// Owns a value that may own threads. A forked child lacks them, and so never destroys it.
template <typename Value>
std::shared_ptr<Value> HoldInProcess(std::unique_ptr<Value> value) {
  return {value.release(), [made_in = ForkCount()](Value* held) {
            if (made_in == ForkCount()) delete held;
          }};
}

/// Runs `job`, which must not throw or touch Python, on a thread that nobody joins. A stop is
/// requested when the interpreter exits.
void Spawn(std::stop_source stop, std::function<void()> job);

/// Tells an exiting process, for its lifetime, that a thread without the GIL is in calve's code.
class CallUnderWay {
 public:
  CallUnderWay();
  CallUnderWay(const CallUnderWay&) = delete;
  CallUnderWay& operator=(const CallUnderWay&) = delete;
  ~CallUnderWay();
};

/// Lets go of the GIL for its lifetime.
class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  ~WithoutGil() { PyEval_RestoreThread(state_); }

 private:
  const CallUnderWay call_;
  PyThreadState* const state_;
};

/// Waits, and lets Python's signal handlers run now and then, over one long wait or many short
/// ones. Needs no GIL. Guarded by the lock that it is given.
class SignalWatch {
 public:
  /// False if a handler raised. The interpreter then raises that exception at its next chance,
  /// which also works where the caller is another library's native code.
  bool Wait(std::condition_variable& changed, std::unique_lock<std::mutex>& lock,
            const std::function<bool()>& done);

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kInterval{50};

  Clock::time_point due_ = Clock::now() + kInterval;
};

/// Sees SIGINT for its lifetime, on any thread, and passes it on to the handler that was there.
///
/// For a thread of another engine. Python's main thread is then inside that engine, waiting for
/// this one, and runs no handler until it is done.
class SigintTap {
 public:
  SigintTap();
  SigintTap(const SigintTap&) = delete;
  SigintTap& operator=(const SigintTap&) = delete;
  ~SigintTap();

  bool fired() const;

 private:
  const unsigned seen_before_;
};

/// Throws what a signal handler raised during a wait, if one did. Needs the GIL.
void ThrowIfInterrupted();

/// Runs `work` in the background and waits for it without the GIL. If a signal handler raises, the
/// work is asked to stop and is left behind, so it must own all that it uses.
void Await(std::function<arrow::Status(std::stop_token)> work);

/// The same for work that gives an `arrow::Result`. Throws `Failure`.
template <std::invocable<std::stop_token> Work>
auto Interruptibly(Work work) {
  using Value = typename std::invoke_result_t<Work, std::stop_token>::ValueType;
  auto value = std::make_shared<std::optional<Value>>();
  Await([value, work = std::move(work)](const std::stop_token& stop) {
    ARROW_ASSIGN_OR_RAISE(*value, work(stop));
    return arrow::Status::OK();
  });
  return std::move(*value).value();
}

/// The same for work that cannot be asked to stop.
template <std::invocable Work>
auto Interruptibly(Work work) {
  return Interruptibly([work = std::move(work)](const std::stop_token&) { return work(); });
}

}  // namespace calve::python
