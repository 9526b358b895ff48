#include "calve/check.h"

#include "base/source_reader.h"
#include "check/checker.h"
#include "scan/state.h"
#include "scan/task_reader.h"

namespace calve {
namespace check {
namespace {

Subject SubjectOf(const scan::ScanState& scan, const ReadOptions& options, std::stop_token stop) {
  // With no cache scope: a kept footer would hide that its file is gone.
  Subject subject{scan.request,
                  {scan.table->resources, scan.table->store},
                  options,
                  std::move(stop)};
  if (options.threads > 0) subject.request.threads = options.threads;
  subject.execution.recorder->Update(
      [&](Metrics& metrics) { metrics.snapshot_id = subject.context().snapshot_id; });
  return subject;
}

class FindingSource final : public BatchSource {
 public:
  FindingSource(const scan::ScanState& scan, const ReadOptions& options)
      : subject_(SubjectOf(scan, options, stop_.get_token())) {}

  Result<std::shared_ptr<arrow::RecordBatch>> Next() override {
    if (!checker_) checker_ = std::make_unique<Checker>(subject_);
    return checker_->Next();
  }

  void Cancel() override { stop_.request_stop(); }

  Metrics metrics() const override {
    Metrics metrics = subject_.execution.recorder->Read();
    metrics.peak_memory = subject_.execution.memory->peak();
    return metrics;
  }

 private:
  std::stop_source stop_;
  const Subject subject_;
  std::unique_ptr<Checker> checker_;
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
  return std::make_shared<SourceReader>(check::Findings::Schema(),
                                        std::make_shared<check::FindingSource>(scan.state(), read));
}

}  // namespace calve
