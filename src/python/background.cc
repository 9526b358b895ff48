#include "python/background.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <list>
#include <thread>

namespace calve::python {
namespace {

constexpr std::chrono::milliseconds kPatienceAtExit{500};

struct Jobs {
  std::mutex mutex;
  std::condition_variable ended;
  std::list<std::stop_source> running;
};

// Never destroyed: a job may end after the static destructors, and a fork may find it locked.
Jobs* jobs = nullptr;
std::atomic<int> forks = 0;
std::atomic<int> calls = 0;

// An exiting interpreter ends a daemon thread by unwinding it when it next asks for the GIL. That
// terminates the process if it asked in a destructor, of ours or of pyarrow's. The thread sleeps
// instead, as it does from Python 3.14 on.
void ParkUnwoundThreads() {
  static const std::terminate_handler kEarlier = std::set_terminate([] {
    while (!IsMainThread() && !std::current_exception()) pause();
    kEarlier();
  });
}

void StopJobsAtExit() {
  std::unique_lock lock(jobs->mutex);
  for (const std::stop_source& stop : jobs->running) stop.request_stop();
  const auto all_ended = [] { return jobs->running.empty(); };
  if (calls == 0 && jobs->ended.wait_for(lock, kPatienceAtExit, all_ended)) return;
  // The static destructors would take Arrow and OpenSSL from under the threads that still run.
  on_exit(
      [](int status, void* /*unused*/) {
        static_cast<void>(std::fflush(nullptr));
        _exit(status);
      },
      nullptr);
}

int RaiseAgain(void* stored) {
  auto* exception = static_cast<PyObject*>(stored);
  PyErr_Restore(PyObject_Type(exception), exception, nullptr);
  return -1;
}

bool SignalHandlerRaised() {
  if (!IsMainThread() || Py_IsInitialized() == 0) return false;
  const PyGILState_STATE gil = PyGILState_Ensure();
  const bool raised = PyErr_CheckSignals() != 0;
  if (raised) Py_AddPendingCall(RaiseAgain, nanobind::python_error().value().inc_ref().ptr());
  PyGILState_Release(gil);
  return raised;
}

std::atomic<unsigned> sigints = 0;
std::mutex taps_mutex;
int taps = 0;
// Stays set if another handler took the place of ours, and may pass signals on to it: to go in
// front of that one would make a circle.
bool is_chained = false;
struct sigaction displaced;

void CountSigint(int number, siginfo_t* details, void* context) {
  ++sigints;
  if ((displaced.sa_flags & SA_SIGINFO) != 0) {
    displaced.sa_sigaction(number, details, context);
  } else {
    displaced.sa_handler(number);
  }
}

void LockTaps() { taps_mutex.lock(); }
void UnlockTaps() { taps_mutex.unlock(); }

}  // namespace

void WatchForkAndExit() {
  jobs = new Jobs;
  pthread_atfork(nullptr, nullptr, [] {
    jobs = new Jobs;
    ++forks;
    calls = 0;
  });
  nanobind::module_::import_("atexit").attr("register")(nanobind::cpp_function(ParkUnwoundThreads));
  Py_AtExit(StopJobsAtExit);
}

bool IsMainThread() { return gettid() == getpid(); }

int ForkCount() { return forks; }

void Spawn(std::stop_source stop, std::function<void()> job) {
  const std::lock_guard lock(jobs->mutex);
  std::list<std::stop_source> entry{std::move(stop)};
  std::thread([place = entry.begin(), job = std::move(job)]() mutable {
    std::exchange(job, nullptr)();
    const std::lock_guard ending(jobs->mutex);
    jobs->running.erase(place);
    jobs->ended.notify_all();
  }).detach();
  jobs->running.splice(jobs->running.end(), entry);
}

CallUnderWay::CallUnderWay() { ++calls; }
CallUnderWay::~CallUnderWay() { --calls; }

bool SignalWatch::Wait(std::condition_variable& changed, std::unique_lock<std::mutex>& lock,
                       const std::function<bool()>& done) {
  while (true) {
    if (const Clock::time_point now = Clock::now(); now >= due_) {
      due_ = now + kInterval;
      lock.unlock();
      const bool raised = SignalHandlerRaised();
      lock.lock();
      if (raised) return false;
    }
    if (changed.wait_until(lock, Clock::time_point(due_), done)) return true;
  }
}

void ThrowIfInterrupted() {
  if (Py_MakePendingCalls() != 0) throw nanobind::python_error();
}

void Await(std::function<arrow::Status(std::stop_token)> work) {
  struct Call {
    std::mutex mutex;
    std::condition_variable ended;
    std::optional<arrow::Status> outcome;
  };
  const auto call = std::make_shared<Call>();
  arrow::Status outcome = arrow::Status::Cancelled("the call was interrupted");
  {
    const WithoutGil released;
    const std::stop_source stop;
    Spawn(stop, [call, work = std::move(work), token = stop.get_token()]() mutable {
      arrow::Status status = Caught([&] { return std::exchange(work, nullptr)(token); });
      const std::lock_guard lock(call->mutex);
      call->outcome = std::move(status);
      call->ended.notify_all();
    });
    std::unique_lock lock(call->mutex);
    if (SignalWatch().Wait(call->ended, lock, [&] { return call->outcome.has_value(); })) {
      outcome = call->outcome.value_or(outcome);
    } else {
      lock.unlock();
      stop.request_stop();
    }
  }
  if (outcome.ok()) return;
  ThrowIfInterrupted();
  throw Failure(std::move(outcome));
}

SigintTap::SigintTap() : seen_before_(sigints) {
  [[maybe_unused]] static const int kForkSafe = pthread_atfork(LockTaps, UnlockTaps, UnlockTaps);
  const std::lock_guard lock(taps_mutex);
  ++taps;
  if (is_chained || sigaction(SIGINT, nullptr, &displaced) != 0) return;
  if (displaced.sa_handler == SIG_DFL || displaced.sa_handler == SIG_IGN) return;
  struct sigaction ours = displaced;
  ours.sa_sigaction = CountSigint;
  ours.sa_flags |= SA_SIGINFO;
  is_chained = sigaction(SIGINT, &ours, nullptr) == 0;
}

SigintTap::~SigintTap() {
  const std::lock_guard lock(taps_mutex);
  struct sigaction current{};
  if (--taps > 0 || sigaction(SIGINT, nullptr, &current) != 0) return;
  if (current.sa_sigaction == CountSigint) is_chained = sigaction(SIGINT, &displaced, nullptr) != 0;
}

bool SigintTap::fired() const { return sigints != seen_before_; }

}  // namespace calve::python
