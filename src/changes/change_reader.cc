#include <arrow/record_batch.h>

#include <mutex>
#include <optional>

#include "changes/change_run.h"
#include "runtime/cancellation.h"
#include "scan/state.h"

namespace calve::changes {
namespace {

class ChangeReader final : public Reader {
 public:
  ChangeReader(const std::shared_ptr<const ChangesState>& state, const ReadOptions& options)
      : state_(state),
        execution_(state->table.state().NewExecution()),
        run_(std::make_unique<ChangeRun>(state, execution_, options)) {}

  std::shared_ptr<arrow::Schema> schema() const override { return state_->shape.output_schema; }

  Status ReadNext(BatchPtr* batch) override {
    batch->reset();
    const std::lock_guard turn(turn_);
    {
      const std::lock_guard lock(mutex_);
      if (!run_) return outcome_;
      if (!started_at_) started_at_ = Now();
    }
    const Result<BatchPtr> next = Guarded([&] { return run_->Next(); });
    if (!next.ok() || *next == nullptr) return End(next.status());
    *batch = *next;
    execution_.recorder->Update([&](Metrics& metrics) {
      if (metrics.batches++ == 0) metrics.time_to_first_batch = Now() - started_at_.value_or(0);
      metrics.rows += (*batch)->num_rows();
    });
    return Status::OK();
  }

  Status Close() override {
    Stop(Status::Invalid("the reader is closed"), /*even_if_ended=*/false);
    const std::lock_guard turn(turn_);
    static_cast<void>(End(Status::OK()));
    return Status::OK();
  }

  void Cancel() override { Stop(runtime::CancelledStatus(), /*even_if_ended=*/true); }

  // A row that is passed over could be the one that cancels another.
  Status Narrow(const std::string& /*filter*/) override { return Status::OK(); }

  Metrics metrics() const override {
    const std::lock_guard lock(mutex_);
    return run_ ? Figures() : last_figures_;
  }

 private:
  double Now() const { return execution_.resources->clock->Now(); }

  void Stop(Status reason, bool even_if_ended) {
    const std::lock_guard lock(mutex_);
    if (outcome_.ok() && (run_ || even_if_ended)) outcome_ = std::move(reason);
    if (run_) run_->Cancel();
  }

  // The caller has the turn.
  Status End(const Status& status) {
    // Destroyed after the lock is let go, since that waits for requests and steps.
    std::unique_ptr<ChangeRun> ended;
    const std::lock_guard lock(mutex_);
    if (run_) last_figures_ = Figures();
    ended = std::move(run_);
    outcome_ &= status;
    return outcome_;
  }

  Metrics Figures() const {
    Metrics metrics = execution_.recorder->Read();
    run_->Report(metrics);
    metrics.snapshot_id = state_->to.context->snapshot_id;
    metrics.time_elapsed = started_at_ ? Now() - *started_at_ : 0;
    metrics.peak_memory = execution_.memory->peak();
    return metrics;
  }

  const std::shared_ptr<const ChangesState> state_;
  const stream::Execution execution_;
  // Held by the one caller that drives the run; the runtime's threads do the rest.
  std::mutex turn_;
  mutable std::mutex mutex_;
  std::unique_ptr<ChangeRun> run_;
  std::optional<double> started_at_;
  Status outcome_;
  Metrics last_figures_;
};

}  // namespace

std::shared_ptr<Reader> MakeChangeReader(const std::shared_ptr<const ChangesState>& state,
                                         const ReadOptions& options) {
  return std::make_shared<ChangeReader>(state, options);
}

}  // namespace calve::changes
