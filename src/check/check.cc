#include "calve/check.h"

#include <mutex>

#include "check/checker.h"
#include "runtime/cancellation.h"
#include "scan/state.h"
#include "scan/task_reader.h"

namespace calve {
namespace check {
namespace {

Subject SubjectOf(const scan::ScanState& scan, const ReadOptions& options, std::stop_token stop) {
  auto untrusting = std::make_shared<task::ScanContext>(*scan.request.context);
  untrusting->trust_record_counts = false;
  // With no cache scope: a kept footer would hide that its file is gone.
  Subject subject{scan.request,
                  std::move(untrusting),
                  {scan.table->resources, scan.table->store},
                  options,
                  std::move(stop)};
  if (options.threads > 0) subject.request.threads = options.threads;
  subject.execution.recorder->Update(
      [&](Metrics& metrics) { metrics.snapshot_id = subject.context().snapshot_id; });
  return subject;
}

class FindingReader final : public Reader {
 public:
  FindingReader(const scan::ScanState& scan, const ReadOptions& options)
      : subject_(SubjectOf(scan, options, stop_.get_token())) {}

  std::shared_ptr<arrow::Schema> schema() const override { return Findings::Schema(); }

  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    batch->reset();
    const std::lock_guard lock(mutex_);
    if (!outcome_) {
      const Status status = Guarded([&] { return Advance(); }).Value(batch);
      if (*batch) return status;
      End(status);
    }
    const bool is_cancelled = outcome_->ok() && stop_.stop_requested();
    return is_cancelled ? runtime::CancelledStatus() : *outcome_;
  }

  Status Close() override {
    Cancel();
    const std::lock_guard lock(mutex_);
    End(Status::Invalid("the reader is closed"));
    return Status::OK();
  }

  void Cancel() override { stop_.request_stop(); }
  Status Narrow(const std::string& /*filter*/) override { return Status::OK(); }

  Metrics metrics() const override {
    Metrics metrics = subject_.execution.recorder->Read();
    metrics.peak_memory = subject_.execution.memory->peak();
    return metrics;
  }

 private:
  Result<std::shared_ptr<arrow::RecordBatch>> Advance() {
    if (stop_.stop_requested()) return runtime::CancelledStatus();
    const runtime::Clock& clock = *subject_.execution.resources->clock;
    if (!checker_) {
      started_at_ = clock.Now();
      checker_ = std::make_unique<Checker>(subject_);
    }
    ARROW_ASSIGN_OR_RAISE(auto batch, checker_->Next());
    subject_.execution.recorder->Update([&](Metrics& metrics) {
      metrics.time_elapsed = clock.Now() - started_at_;
      if (!batch) return;
      if (metrics.batches++ == 0) metrics.time_to_first_batch = metrics.time_elapsed;
      metrics.rows += batch->num_rows();
    });
    return batch;
  }

  void End(const Status& status) {
    checker_.reset();
    if (!outcome_) outcome_ = status;
  }

  std::stop_source stop_;
  const Subject subject_;
  // Held for all of a `ReadNext`.
  std::mutex mutex_;
  std::unique_ptr<Checker> checker_;
  double started_at_ = 0;
  std::optional<Status> outcome_;
};

}  // namespace
}  // namespace check

Result<std::shared_ptr<Reader>> Check(const Table& table, const CheckOptions& options,
                                      const ReadOptions& read) {
  ARROW_RETURN_NOT_OK(scan::CheckReadOptions(read));
  ARROW_ASSIGN_OR_RAISE(const Scan scan, table.NewScan({.snapshot_id = options.snapshot_id,
                                                        .ref = options.ref,
                                                        .as_of = options.as_of,
                                                        .timezone = options.timezone,
                                                        .prune = options.prune}));
  return std::make_shared<check::FindingReader>(scan.state(), read);
}

}  // namespace calve
