#include "stream/stream.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>

#include "runtime/cancellation.h"
#include "runtime/recycling_pool.h"
#include "stream/fetch.h"
#include "stream/schedule.h"

namespace calve::stream {
namespace {

// Enough to keep the deepest open-ahead fed. The feeder wakes when half of them are gone.
constexpr size_t kMaxQueuedUnits = 2048;
// A decoding thread holds pages and a batch that the budget does not see.
constexpr int64_t kLimitPerThread = 16 << 20;
constexpr int64_t kThreadsUnderAnyLimit = 4;

StreamOptions WithinMemory(StreamOptions options, int64_t limit) {
  const int64_t most = std::max(limit / kLimitPerThread, kThreadsUnderAnyLimit);
  options.threads = static_cast<int>(std::min<int64_t>(options.threads, most));
  options.helpers = std::min(options.helpers, options.threads);
  return options;
}

}  // namespace

// Carries out what the schedule decides, under one lock that is never held across a step or a call
// to the store. Pool jobs and store callbacks share ownership, so one that comes late finds the
// stream stopped rather than gone. Whatever is thrown in here, mostly for want of memory, stops the
// stream, and the schedule is then not told of anything more.
class Stream::Driver : public std::enable_shared_from_this<Driver> {
 public:
  using Lock = std::unique_lock<std::mutex>;
  using Deadline = std::optional<std::chrono::steady_clock::time_point>;

  Driver(Execution execution, const StreamOptions& options)
      : execution_(std::move(execution)),
        options_(WithinMemory(options, execution_->memory->limit())),
        schedule_(std::in_place, options_, execution_->memory) {}

  void Add(UnitPtr unit, int64_t first_step_bytes, std::optional<int64_t> turn) {
    Change([&] { schedule_->Add(std::move(unit), first_step_bytes, turn); });
  }

  bool WaitForRoom() {
    Lock lock(mutex_);
    if (schedule_->queued() >= kMaxQueuedUnits) {
      room_.wait(lock, [&] { return stopped_ || schedule_->queued() <= kMaxQueuedUnits / 2; });
    }
    return !stopped_;
  }

  std::optional<int64_t> WaitUntilIdle() {
    Lock lock(mutex_);
    room_.wait(lock, [&] { return stopped_ || schedule_->is_idle(); });
    return stopped_ ? std::nullopt : std::optional(schedule_->rows_produced());
  }

  void Close() {
    Change([&] { schedule_->Close(); });
  }

  void Start() {
    Change([&] { Begin(); });
  }

  void Fail(Status failure) {
    Lock lock = Enter();
    Stop(lock, std::move(failure));
  }

  Result<Polled> Consume(bool may_block, Deadline deadline = {}) {
    Lock lock = Enter();
    std::optional<Item> item;
    ++consumers_;
    Safely(lock, [&] { item = WorkForItem(lock, may_block, deadline); });
    --consumers_;
    if (!item) {
      ARROW_RETURN_NOT_OK(failure_);
      return Polled{std::nullopt, stopped_};
    }
    // Stopping with the last item ends the requests that a limit has made needless.
    if (schedule_->finished()) Stop(lock, Status::OK());
    Safely(lock, [&] { Dispatch(lock); });
    return Polled{std::move(item), false};
  }

  void Shutdown() {
    Lock lock = Enter();
    Stop(lock, std::move(cancelled_));
    progress_.wait(lock, [&] { return busy_ == 0; });
    schedule_.reset();
    // Here, so that a late job or callback never holds the last reference to its own pool.
    const std::optional<Execution> last_use = std::exchange(execution_, std::nullopt);
    lock.unlock();
  }

  StreamTimes times() {
    const Lock lock = Enter();
    times_.opening = schedule_->opening_time();
    return times_;
  }

  int64_t units_finished() {
    const Lock lock(mutex_);
    return schedule_->units_finished();
  }

 private:
  // One fetch under way. It is answered even if its callback is lost to an exception.
  class Fetching {
   public:
    Fetching(std::shared_ptr<Driver> driver, Slot& slot) : driver_(std::move(driver)), slot_(slot) {
      ++driver_->busy_;
    }
    Fetching(const Fetching&) = delete;
    Fetching& operator=(const Fetching&) = delete;
    ~Fetching() {
      if (driver_) Answer(nullptr);
    }

    void Answer(Fetched* fetched) { std::exchange(driver_, nullptr)->OnFetched(slot_, fetched); }

   private:
    std::shared_ptr<Driver> driver_;
    Slot& slot_;
  };

  double Now() const { return execution_->resources->clock->Now(); }

  Lock Enter() {
    Lock lock(mutex_);
    CountIdleTime();
    return lock;
  }

  // Called before each change of state, so the state that it sees has held since the last call.
  void CountIdleTime() {
    if (stopped_) return;
    const double before = std::exchange(now_, Now());
    if (!started_) return;
    const int64_t willing = consumers_ + (schedule_->backed_up() ? helping_ : options_.helpers);
    const int64_t idle =
        std::max<int64_t>(willing - decoding_ - static_cast<int64_t>(schedule_->decodable()), 0);
    const int64_t on_opening = std::min(idle, schedule_->units_opening());
    const int64_t on_fetching = schedule_->awaits_units()
                                    ? idle - on_opening
                                    : std::min(idle - on_opening, schedule_->units_fetching());
    times_.idle_opening += static_cast<double>(on_opening) * (now_ - before);
    times_.idle_fetching += static_cast<double>(on_fetching) * (now_ - before);
  }

  // `work` must leave the lock held, even where it throws.
  template <typename Work>
  void Safely(Lock& lock, const Work& work) {
    try {
      if (!stopped_) work();
    } catch (const std::bad_alloc&) {
      Stop(lock, std::move(out_of_memory_));
    } catch (const std::exception&) {
      Stop(lock, CurrentExceptionStatus());
    }
  }

  template <typename Work>
  void Change(const Work& work) {
    Lock lock = Enter();
    Safely(lock, [&] {
      work();
      Dispatch(lock);
    });
  }

  // Runs `work` outside the lock. Shutdown waits for it.
  template <typename Work>
  void Unlocked(Lock& lock, const Work& work) {
    ++busy_;
    lock.unlock();
    std::exception_ptr thrown;
    try {
      work();
    } catch (...) {
      thrown = std::current_exception();
    }
    lock.lock();
    CountIdleTime();
    EndBusy();
    if (thrown) std::rethrow_exception(thrown);
  }

  void Begin() {
    if (std::exchange(started_, true)) return;
    // Keeping what was in use raises no peak, and spares the kernel clearing it again.
    recycling_.emplace(std::max<int64_t>(execution_->memory->share() / 2, 0));
  }

  std::optional<Item> WorkForItem(Lock& lock, bool may_block, Deadline deadline) {
    Begin();
    while (!stopped_) {
      if (schedule_->finished()) {
        Stop(lock, Status::OK());
      } else if (std::optional<Item> item = schedule_->TakeItem()) {
        return item;
      } else if (deadline && std::chrono::steady_clock::now() >= *deadline) {
        // What this thread leaves undone is the others' to take.
        Dispatch(lock);
        break;
      } else if (Slot* ready = schedule_->TakeToDecode()) {
        RunStep(lock, *ready, true);
      } else if (Slot* runnable = schedule_->TakeToPrepare()) {
        RunStep(lock, *runnable, false);
      } else if (!Dispatch(lock) && schedule_->preparable() == 0) {
        if (!may_block) break;
        if (deadline) {
          progress_.wait_until(lock, *deadline);
        } else {
          progress_.wait(lock);
        }
        CountIdleTime();
      }
    }
    return std::nullopt;
  }

  void EndBusy() {
    if (--busy_ == 0 && stopped_) progress_.notify_all();
  }

  void Stop(Lock& lock, Status failure) {
    if (std::exchange(stopped_, true)) return;
    failure_ = std::move(failure);
    progress_.notify_all();
    room_.notify_all();
    recycling_.reset();
    Unlocked(lock, [&] { stop_.request_stop(); });
  }

  // Starts whatever can start and wakes whoever can go on. True if it let go of the lock.
  bool Dispatch(Lock& lock) {
    if (stopped_ || !started_) return false;
    std::vector<Schedule::Admission> admissions = schedule_->Admit(now_);
    if (schedule_->has_news()) progress_.notify_all();
    if (schedule_->queued() <= kMaxQueuedUnits / 2) room_.notify_all();
    const int64_t new_jobs = JobsWanted() - jobs_queued_;
    if (admissions.empty() && new_jobs <= 0) return false;

    jobs_queued_ += std::max<int64_t>(new_jobs, 0);
    Unlocked(lock, [&] {
      for (auto& [slot, order] : admissions) {
        Fetch(*execution_, std::move(order), stop_.get_token(),
              [fetching = std::make_shared<Fetching>(shared_from_this(), *slot)](Fetched fetched) {
                fetching->Answer(&fetched);
              });
      }
      for (int64_t i = 0; i < new_jobs; ++i) {
        execution_->resources->compute->Submit([self = shared_from_this()] { self->RunJob(); });
      }
    });
    return true;
  }

  int64_t JobsWanted() const {
    return std::min(static_cast<int64_t>(schedule_->preparable()), options_.threads - preparing_) +
           std::min(static_cast<int64_t>(schedule_->decodable()), options_.helpers - helping_);
  }

  // Null where the answer was lost.
  void OnFetched(Slot& slot, Fetched* fetched) {
    Lock lock = Enter();
    if (fetched == nullptr) Stop(lock, std::move(out_of_memory_));
    Safely(lock, [&] {
      if (!fetched->ok() && !slot.wait.may_fail) return Stop(lock, fetched->status());
      schedule_->OnFetched(slot, std::move(*fetched));
      Dispatch(lock);
    });
    // Its bytes go back to the budget before the stream can be seen to have ended.
    if (fetched != nullptr) *fetched = std::vector<io::ReadResult>();
    EndBusy();
  }

  void RunJob() {
    Lock lock = Enter();
    --jobs_queued_;
    Safely(lock, [&] { Help(lock); });
  }

  void Help(Lock& lock) {
    while (!stopped_) {
      if (Slot* runnable = preparing_ < options_.threads ? schedule_->TakeToPrepare() : nullptr) {
        ++preparing_;
        RunStep(lock, *runnable, false);
        --preparing_;
      } else if (Slot* ready = helping_ < options_.helpers ? schedule_->TakeToDecode() : nullptr) {
        ++helping_;
        RunStep(lock, *ready, true);
        --helping_;
      } else if (!Dispatch(lock)) {
        break;
      }
    }
  }

  // Leaves dispatching to the caller, which first takes the next step for itself.
  void RunStep(Lock& lock, Slot& slot, bool decodes) {
    decoding_ += decodes ? 1 : 0;
    Dispatch(lock);
    // Dispatch may have let go of the lock, and the slot is gone once the stream has shut down.
    if (stopped_) return;
    const double start = now_;
    Result<Step> step = Step(Done{});
    int64_t useful_read_ahead = 0;
    Unlocked(lock, [&] {
      Fetched fetched = std::exchange(slot.fetched, std::vector<io::ReadResult>());
      step = Guarded([&] {
        return fetched.ok() ? slot.unit->Advance(std::move(fetched).ValueUnsafe())
                            : slot.unit->Recover(fetched.status());
      });
      if (!step.ok()) {
        step = Within(slot.unit->name(), step.status());
      } else if (const auto* wait = std::get_if<Wait>(&*step); wait && !wait->ranges.empty()) {
        useful_read_ahead = execution_->store->Hints(wait->uri).useful_read_ahead;
      } else if (std::holds_alternative<Done>(*step) || std::holds_alternative<Children>(*step)) {
        slot.unit.reset();
      }
    });
    decoding_ -= decodes ? 1 : 0;
    if (decodes) times_.decoding += now_ - start;
    if (slot.work) times_.shared += now_ - start;
    if (stopped_) return;
    const Status status = step.ok() ? schedule_->OnStep(slot, std::move(step).ValueUnsafe(),
                                                        decodes, useful_read_ahead, now_)
                                    : step.status();
    if (!status.ok()) Stop(lock, status);
  }

  std::optional<Execution> execution_;
  const StreamOptions options_;
  std::stop_source stop_;

  std::mutex mutex_;
  std::condition_variable progress_;
  std::condition_variable room_;
  std::optional<Schedule> schedule_;
  // From the start to the stop.
  std::optional<runtime::RecyclingAllowance> recycling_;
  bool started_ = false;
  bool stopped_ = false;
  Status failure_;
  // Made beforehand, since there may be no memory to make them with.
  Status out_of_memory_ = Status::OutOfMemory("out of memory");
  Status cancelled_ = runtime::CancelledStatus();
  // Steps, fetches and other work outside the lock. It is raised without the lock only by such
  // work.
  std::atomic<int64_t> busy_ = 0;
  int64_t consumers_ = 0;
  int64_t decoding_ = 0;
  // Pool jobs: not yet running, preparing, and decoding.
  int64_t jobs_queued_ = 0;
  int64_t preparing_ = 0;
  int64_t helping_ = 0;
  double now_ = 0;
  StreamTimes times_;
};

Stream::Stream(Execution execution, const StreamOptions& options)
    : driver_(std::make_shared<Driver>(std::move(execution), options)) {}

Stream::~Stream() { driver_->Shutdown(); }

void Stream::Add(UnitPtr unit, int64_t first_step_bytes, std::optional<int64_t> turn) {
  driver_->Add(std::move(unit), first_step_bytes, turn);
}
bool Stream::WaitForRoom() { return driver_->WaitForRoom(); }
std::optional<int64_t> Stream::WaitUntilIdle() { return driver_->WaitUntilIdle(); }
void Stream::Start() { driver_->Start(); }
void Stream::Close() { driver_->Close(); }
void Stream::Fail(Status failure) { driver_->Fail(std::move(failure)); }

Result<std::optional<Item>> Stream::Next() {
  ARROW_ASSIGN_OR_RAISE(Polled polled, driver_->Consume(true));
  return std::move(polled.item);
}

Result<Stream::Polled> Stream::Poll() { return driver_->Consume(false); }

Result<Stream::Polled> Stream::NextBefore(std::chrono::steady_clock::time_point deadline) {
  return driver_->Consume(true, deadline);
}

StreamTimes Stream::times() const { return driver_->times(); }
int64_t Stream::units_finished() const { return driver_->units_finished(); }

}  // namespace calve::stream
