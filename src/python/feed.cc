#include "python/feed.h"

#include <condition_variable>
#include <mutex>
#include <optional>
#include <utility>

#include "python/background.h"

namespace calve::python {

struct Feed::Handover {
  explicit Handover(std::shared_ptr<Reader> reader) : reader(std::move(reader)) {}

  void Pump(const std::stop_token& stop) {
    const std::stop_callback cancel(stop, [this] {
      Abort(arrow::Status::Cancelled("the scan was cancelled"));
      reader->Cancel();
    });
    arrow::Status status = Caught([this] { return PassBatches(); });
    status &= reader->Close();
    const std::lock_guard lock(mutex);
    if (!std::exchange(ended, true)) outcome = std::move(status);
    pumping = false;
    changed.notify_all();
  }

  arrow::Status PassBatches() {
    while (true) {
      ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::RecordBatch> batch, reader->Next());
      if (!batch) return arrow::Status::OK();
      std::unique_lock lock(mutex);
      changed.wait(lock, [this] { return !waiting; });
      if (ended) return arrow::Status::OK();
      waiting = std::move(batch);
      lock.unlock();
      changed.notify_all();
    }
  }

  // Changes nothing for a consumer that has had every batch.
  void Abort(arrow::Status reason) {
    const std::lock_guard lock(mutex);
    if (!std::exchange(ended, true) || waiting) outcome = std::move(reason);
    waiting.reset();
    changed.notify_all();
  }

  const std::shared_ptr<Reader> reader;
  std::mutex mutex;
  std::condition_variable changed;
  SignalWatch signals;
  std::shared_ptr<arrow::RecordBatch> waiting;
  bool pumping = false;
  // No batch follows `waiting`, and `outcome` says why.
  bool ended = false;
  arrow::Status outcome;
};

Feed::Feed(std::shared_ptr<Reader> reader)
    : schema_(reader->schema()),
      handover_(HoldInProcess(std::make_unique<Handover>(std::move(reader)))),
      made_in_(ForkCount()) {}

Feed::~Feed() {
  if (CheckProcess().ok()) Stop(arrow::Status::Cancelled("the reader was dropped"));
}

arrow::Result<std::shared_ptr<arrow::RecordBatch>> Feed::Next() {
  ARROW_RETURN_NOT_OK(CheckProcess());
  const CallUnderWay call;
  std::optional<SigintTap> sigint;
  if (heeds_sigint_ && !IsMainThread()) sigint.emplace();
  Handover& handover = *handover_;
  std::unique_lock lock(handover.mutex);
  if (!handover.pumping && !handover.ended) {
    // Unlocked, since an exit takes the list of jobs first and this lock second.
    handover.pumping = true;
    lock.unlock();
    const arrow::Status started = Caught([this] {
      Spawn(stop_, [shared = handover_, stop = stop_.get_token()] { shared->Pump(stop); });
      return arrow::Status::OK();
    });
    if (!started.ok()) handover.Abort(started);
    lock.lock();
    if (!started.ok()) handover.pumping = false;
  }
  const auto heard = [&] { return sigint && sigint->fired(); };
  const auto done = [&] { return handover.waiting || handover.ended || heard(); };
  if (!handover.signals.Wait(handover.changed, lock, done) || heard()) {
    lock.unlock();
    const arrow::Status interrupted = arrow::Status::Cancelled("the scan was interrupted");
    Stop(interrupted);
    return interrupted;
  }
  if (!handover.waiting) ARROW_RETURN_NOT_OK(handover.outcome);
  std::shared_ptr<arrow::RecordBatch> batch = std::exchange(handover.waiting, nullptr);
  lock.unlock();
  handover.changed.notify_all();
  return batch;
}

arrow::Status Feed::failure() const {
  ARROW_RETURN_NOT_OK(CheckProcess());
  const std::lock_guard lock(handover_->mutex);
  return handover_->outcome;
}

void Feed::Close() {
  if (!CheckProcess().ok()) return;
  Stop(arrow::Status::Cancelled("the reader is closed"));
  std::unique_lock lock(handover_->mutex);
  SignalWatch().Wait(handover_->changed, lock, [this] { return !handover_->pumping; });
}

arrow::Status Feed::CheckProcess() const {
  if (made_in_ == ForkCount()) return arrow::Status::OK();
  return arrow::Status::Invalid(
      "this reader belongs to the process that started it; read the scan again after a fork");
}

void Feed::Stop(arrow::Status reason) {
  handover_->Abort(std::move(reason));
  stop_.request_stop();
}

}  // namespace calve::python
