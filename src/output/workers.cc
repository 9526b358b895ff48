#include "output/workers.h"

#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace calve::output {
namespace {

// A result that takes this long is not a small one, even if no batch has come: the workers may be
// all the threads that its reader has.
constexpr auto kSmallResultTime = std::chrono::milliseconds(5);

class Workers {
 public:
  Workers(int count, Reader& reader, Gatherer& gatherer, const WorkerSteps& steps)
      : count_(count), reader_(reader), gatherer_(gatherer), steps_(steps) {}

  Status Run() {
    {
      std::vector<std::jthread> second;
      if (count_ > 1) TryToStart(second, [this] { StartTheRest(); });
      Work();
    }
    return failure_.ok() ? read_failure_ : failure_;
  }

 private:
  using Lock = std::unique_lock<std::mutex>;

  // A container may allow fewer threads than the machine has cores.
  template <typename Body>
  static bool TryToStart(std::vector<std::jthread>& threads, const Body& body) {
    return Guarded([&] {
             threads.emplace_back(body);
             return Status::OK();
           })
        .ok();
  }

  void StartTheRest() {
    const auto is_over = [&] { return !failure_.ok() || (has_ended_ && !gatherer_.has_run()); };
    std::vector<std::jthread> rest;
    Lock lock(mutex_);
    changed_.wait_for(lock, kSmallResultTime, [&] { return next_batch_ > 1 || is_over(); });
    for (int started = 2; started < count_ && !is_over(); ++started) {
      lock.unlock();
      const bool has_started = TryToStart(rest, [this] { Work(); });
      lock.lock();
      if (!has_started) break;
    }
    lock.unlock();
    Work();
  }

  void Work() {
    const Status status = Guarded([&] { return WorkToTheEnd(); });
    if (status.ok()) return;
    {
      const Lock lock(mutex_);
      failure_ &= status;
      changed_.notify_all();
    }
    // Other workers may be waiting in it.
    reader_.Cancel();
  }

  // Runs come before batches, which bounds the memory that they hold.
  Status WorkToTheEnd() {
    Lock lock(mutex_);
    while (failure_.ok()) {
      if (gatherer_.has_run()) {
        output::Run run = gatherer_.Take();
        lock.unlock();
        ARROW_RETURN_NOT_OK(steps_.write(std::move(run)));
        lock.lock();
      } else if (has_ended_ && reading_ == 0) {
        break;
      } else if (has_ended_ || std::ssize(early_) >= count_) {
        changed_.wait(lock);
      } else {
        ARROW_RETURN_NOT_OK(Read(lock));
      }
    }
    return Status::OK();
  }

  // The reader's own failure only ends the reading, so the rows before it are still written.
  Status Read(Lock& lock) {
    ++reading_;
    lock.unlock();
    const Result<NumberedBatch> next = reader_.NextNumbered();
    const bool has_batch = next.ok() && next->batch != nullptr;
    SortedBatch sorted;
    if (has_batch) {
      ARROW_ASSIGN_OR_RAISE(sorted, steps_.sort(next->batch));
    }
    lock.lock();
    --reading_;
    if (has_batch) early_.emplace(next->number, std::move(sorted));
    has_ended_ = has_ended_ || !has_batch;
    read_failure_ &= next.status();
    for (; !early_.empty() && early_.begin()->first == next_batch_; ++next_batch_) {
      gatherer_.Add(std::move(early_.extract(early_.begin()).mapped()));
    }
    if (reading_ == 0 && read_failure_.ok()) {
      if (!early_.empty()) return Status::Invalid("the reader has been read from elsewhere");
      if (has_ended_) gatherer_.Flush();
    }
    changed_.notify_all();
    return Status::OK();
  }

  const int count_;
  Reader& reader_;
  Gatherer& gatherer_;
  const WorkerSteps& steps_;

  // Guards the gatherer and the rest.
  std::mutex mutex_;
  std::condition_variable changed_;
  // Batches that have overtaken an earlier one.
  std::map<int64_t, SortedBatch> early_;
  int64_t next_batch_ = 0;
  int reading_ = 0;
  bool has_ended_ = false;
  Status read_failure_;
  Status failure_;
};

}  // namespace

Status RunWorkers(int workers, Reader& reader, Gatherer& gatherer, const WorkerSteps& steps) {
  return Workers(workers, reader, gatherer, steps).Run();
}

}  // namespace calve::output
