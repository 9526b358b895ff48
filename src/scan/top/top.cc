#include "calve/top.h"

#include <stop_token>

#include "base/source_reader.h"
#include "scan/state.h"
#include "scan/task_reader.h"
#include "scan/top/search.h"
#include "scan/top/winners.h"

namespace calve {
namespace scan::top {
namespace {

task::ScanContextPtr WithoutLimit(const task::ScanContext& context) {
  auto copy = std::make_shared<task::ScanContext>(context);
  copy->limit.reset();
  return copy;
}

// Any file may be the best, so a limit saves no planning.
Result<std::vector<task::ScanTask>> PlanAll(const ScanState& scan, const SortOrder& order,
                                            const Run& run) {
  plan::PlanRequest request = scan.request;
  request.context = run.context;
  request.metrics_to_keep = order.measured();
  if (run.options.threads > 0) request.threads = run.options.threads;
  const auto source = plan::PlanTasks(std::move(request), run.execution);
  std::vector<task::ScanTask> tasks;
  ARROW_RETURN_NOT_OK(plan::ForEachTask(*source, run.stop, [&](task::ScanTask task) {
    tasks.push_back(std::move(task));
    return Status::OK();
  }));
  return tasks;
}

// A scan and its order, ready to run once.
struct Job {
  static Result<Job> Make(const Scan& scan, const std::vector<SortKey>& keys,
                          const ReadOptions& options) {
    ARROW_RETURN_NOT_OK(CheckReadOptions(options));
    const task::ScanContext& context = *scan.state().request.context;
    ARROW_ASSIGN_OR_RAISE(SortOrder order, SortOrder::Bind(keys, context));
    const std::stop_source stop;
    return Job{
        scan,
        std::move(order),
        stop,
        {scan.state().table->NewExecution(), WithoutLimit(context), options, stop.get_token()}};
  }

  Scan scan;
  SortOrder order;
  std::stop_source stop;
  Run run;
};

class TopRows final : public BatchSource {
 public:
  TopRows(Job job, int64_t count) : job_(std::move(job)), count_(count) {}

  Result<std::shared_ptr<arrow::RecordBatch>> Next(int64_t& /*number*/) override {
    if (count_ == 0) return nullptr;
    if (winners_) return winners_->Next();
    Run run = job_.run;
    run.openings = std::make_shared<Openings>(run.execution.memory->limit());
    ARROW_ASSIGN_OR_RAISE(const auto tasks, PlanAll(job_.scan.state(), job_.order, run));
    ARROW_ASSIGN_OR_RAISE(const auto rows, FindWinners(run, tasks, job_.order, count_));
    run.execution.recorder = fetched_;
    ARROW_ASSIGN_OR_RAISE(Winners winners, Winners::Fetch(run, tasks, job_.order, rows));
    return winners_.emplace(std::move(winners)).Next();
  }

  void Cancel() override { job_.stop.request_stop(); }

  // The winners' files and rows were counted when they were searched.
  Metrics metrics() const override {
    Metrics metrics = job_.run.execution.recorder->Read();
    const Metrics fetched = fetched_->Read();
    metrics.requests += fetched.requests;
    metrics.bytes += fetched.bytes;
    metrics.bytes_from_cache += fetched.bytes_from_cache;
    metrics.retries += fetched.retries;
    metrics.time_elapsed_opening += fetched.time_elapsed_opening;
    metrics.time_elapsed_fetching += fetched.time_elapsed_fetching;
    metrics.time_elapsed_decoding += fetched.time_elapsed_decoding;
    metrics.snapshot_id = job_.run.context->snapshot_id;
    metrics.peak_memory = job_.run.execution.memory->peak();
    return metrics;
  }

 private:
  Job job_;
  const int64_t count_;
  const std::shared_ptr<runtime::Recorder> fetched_ = std::make_shared<runtime::Recorder>();
  std::optional<Winners> winners_;
};

class BestFilesFirst final : public task::TaskSource {
 public:
  explicit BestFilesFirst(Job job) : job_(std::move(job)) {}

  Result<std::vector<task::ScanTask>> Next() override {
    std::vector<task::ScanTask> sorted;
    if (std::exchange(is_given_, true)) return sorted;
    ARROW_ASSIGN_OR_RAISE(auto tasks, PlanAll(job_.scan.state(), job_.order, job_.run));
    for (const size_t place : job_.order.BestFirst(tasks))
      sorted.emplace_back(std::move(tasks[place])).context = job_.scan.state().request.context;
    return sorted;
  }

  void Cancel() override { job_.stop.request_stop(); }

 private:
  Job job_;
  bool is_given_ = false;
};

}  // namespace
}  // namespace scan::top

Result<std::shared_ptr<Reader>> ReadTop(const Scan& scan, const std::vector<SortKey>& order,
                                        const ReadOptions& options) {
  return Guarded([&]() -> Result<std::shared_ptr<Reader>> {
    ARROW_ASSIGN_OR_RAISE(auto job, scan::top::Job::Make(scan, order, options));
    const std::optional<int64_t> limit = scan.state().request.context->limit;
    if (!limit) return Status::Invalid("an order needs a limit; to sort every row, use SQL");
    return std::make_shared<SourceReader>(
        scan.schema(), std::make_shared<scan::top::TopRows>(std::move(job), *limit));
  });
}

Result<std::shared_ptr<Reader>> ReadBestFilesFirst(const Scan& scan,
                                                   const std::vector<SortKey>& order,
                                                   const ReadOptions& options) {
  return Guarded([&]() -> Result<std::shared_ptr<Reader>> {
    ARROW_ASSIGN_OR_RAISE(auto job, scan::top::Job::Make(scan, order, options));
    stream::Execution execution = job.run.execution;
    return scan::ReadTasks(std::move(execution), scan.state().request.context,
                           std::make_unique<scan::top::BestFilesFirst>(std::move(job)), options);
  });
}

}  // namespace calve
