#include "scan/task_reader.h"

#include <mutex>
#include <optional>
#include <thread>

#include "read/task_units.h"
#include "runtime/cancellation.h"
#include "scan/make_context.h"
#include "stream/stream.h"

namespace calve::scan {
namespace {

// A file with fewer rows than it should have is an error.
int64_t CertainRows(const task::ScanTask& task) {
  const bool gives_all = task.context->trust_record_counts && task.is_whole_file() &&
                         task.deletes.empty() && task.residual->op == expr::Op::kTrue;
  return gives_all ? std::max<int64_t>(task.file->record_count, 0) : 0;
}

// All that an execution holds while it runs. A thread of its own feeds the stream, since a task
// source may block.
class Pipeline {
 public:
  Pipeline(const stream::Execution& execution, const stream::StreamOptions& options,
           read::TaskUnits units, std::unique_ptr<task::TaskSource> source, Planning planning)
      : units_(std::move(units)),
        source_(std::move(source)),
        planning_(planning),
        rows_missing_(options.limit),
        stream_(execution, options) {}

  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;

  ~Pipeline() {
    Cancel();
    if (feeder_.joinable()) feeder_.join();
  }

  Result<std::optional<stream::Item>> Next() {
    std::call_once(started_, [this] {
      feeder_ = std::thread([this] {
        const Status status = Guarded([&] { return Feed(); });
        status.ok() ? stream_.Close() : stream_.Fail(status);
      });
    });
    return stream_.Next();
  }

  void Cancel() {
    stream_.Fail(runtime::CancelledStatus());
    source_->Cancel();
  }

  void Narrow(expr::ExprPtr filter) { units_.Narrow(std::move(filter)); }

  const stream::Stream& stream() const { return stream_; }

 private:
  bool WantsMore() { return rows_missing_.value_or(1) > 0 && stream_.WaitForRoom(); }

  Status Feed() {
    std::vector<task::ScanTask> planned;
    while (WantsMore()) {
      ARROW_ASSIGN_OR_RAISE(std::vector<task::ScanTask> tasks, source_->Next());
      if (tasks.empty()) break;
      if (planning_ == Planning::kLazy) {
        ARROW_RETURN_NOT_OK(Add(std::move(tasks)));
      } else {
        std::move(tasks.begin(), tasks.end(), std::back_inserter(planned));
      }
    }
    return Add(std::move(planned));
  }

  Status Add(std::vector<task::ScanTask> tasks) {
    for (task::ScanTask& task : tasks) {
      if (!WantsMore()) break;
      if (rows_missing_) *rows_missing_ -= CertainRows(task);
      const int64_t new_key_bytes = units_.NewKeyBytes(task);
      ARROW_ASSIGN_OR_RAISE(stream::UnitPtr unit, units_.UnitFor(std::move(task)));
      stream_.Add(std::move(unit), new_key_bytes);
    }
    return Status::OK();
  }

  read::TaskUnits units_;
  const std::unique_ptr<task::TaskSource> source_;
  const Planning planning_;
  // How far the limit lies beyond what the tasks so far are certain to give.
  std::optional<int64_t> rows_missing_;
  stream::Stream stream_;
  std::once_flag started_;
  std::thread feeder_;
};

class TaskReader final : public Reader {
 public:
  TaskReader(stream::Execution execution, task::ScanContextPtr context,
             std::shared_ptr<arrow::Schema> schema, std::shared_ptr<Pipeline> pipeline)
      : execution_(std::move(execution)),
        context_(std::move(context)),
        schema_(std::move(schema)),
        pipeline_(std::move(pipeline)) {}

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }

  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    batch->reset();
    std::shared_ptr<Pipeline> pipeline;
    {
      const std::lock_guard lock(mutex_);
      if (!pipeline_) return outcome_;
      pipeline = pipeline_;
      if (!started_at_) started_at_ = Now();
    }
    const Result<std::optional<stream::Item>> next = Guarded([&] { return pipeline->Next(); });
    const std::optional<stream::Item> item = next.ValueOr(std::nullopt);
    if (!item) return End(next.status());

    *batch = std::static_pointer_cast<arrow::RecordBatch>(item->value);
    if (item->rows < (*batch)->num_rows()) *batch = (*batch)->Slice(0, item->rows);
    execution_.recorder->Update([&](Metrics& metrics) {
      if (metrics.batches++ == 0) metrics.time_to_first_batch = Now() - started_at_.value_or(0);
      metrics.rows += item->rows;
    });
    return Status::OK();
  }

  Status Close() override {
    static_cast<void>(End(Status::Invalid("the reader is closed")));
    return Status::OK();
  }

  void Cancel() override {
    const std::lock_guard lock(mutex_);
    if (outcome_.ok()) outcome_ = runtime::CancelledStatus();
    if (pipeline_) pipeline_->Cancel();
  }

  Status Narrow(const std::string& filter) override {
    const auto bind = [&] { return BindFilter({.filter = filter}, *context_->readable_schema); };
    ARROW_ASSIGN_OR_RAISE(expr::ExprPtr bound, Guarded(bind));
    const std::lock_guard lock(mutex_);
    if (pipeline_) pipeline_->Narrow(std::move(bound));
    return Status::OK();
  }

  Metrics metrics() const override {
    const std::lock_guard lock(mutex_);
    if (pipeline_) RecordProgress();
    return execution_.recorder->Read();
  }

 private:
  double Now() const { return execution_.resources->clock->Now(); }

  Status End(const Status& status) {
    // Destroyed after the lock is let go, since that waits for requests and steps.
    std::shared_ptr<Pipeline> finished;
    const std::lock_guard lock(mutex_);
    if (!pipeline_) return outcome_;
    pipeline_->Cancel();
    RecordProgress();
    finished = std::move(pipeline_);
    if (outcome_.ok()) outcome_ = status;
    return outcome_;
  }

  void RecordProgress() const {
    const stream::StreamTimes times = pipeline_->stream().times();
    const int64_t finished = pipeline_->stream().units_finished();
    execution_.recorder->Update([&](Metrics& metrics) {
      metrics.time_elapsed = started_at_ ? Now() - *started_at_ : 0;
      metrics.time_elapsed_opening = times.idle_opening;
      metrics.time_elapsed_fetching = times.idle_fetching;
      metrics.time_elapsed_decoding = times.decoding;
      metrics.metadata_load_time = times.opening;
      metrics.delete_load_time = times.shared;
      metrics.files_finished = finished;
      metrics.peak_memory = execution_.memory->peak();
    });
  }

  const stream::Execution execution_;
  const task::ScanContextPtr context_;
  const std::shared_ptr<arrow::Schema> schema_;
  mutable std::mutex mutex_;
  std::shared_ptr<Pipeline> pipeline_;
  std::optional<double> started_at_;
  Status outcome_;
};

}  // namespace

Status CheckReadOptions(const ReadOptions& options) {
  if (options.threads < 0) return Status::Invalid("the number of threads cannot be negative");
  if (options.open_ahead.value_or(0) < 0) return Status::Invalid("open-ahead cannot be negative");
  if (options.batch_size < 1) return Status::Invalid("the batch size must be at least 1");
  return Status::OK();
}

Result<std::shared_ptr<Reader>> ReadTasks(stream::Execution execution, task::ScanContextPtr context,
                                          std::unique_ptr<task::TaskSource> source,
                                          const ReadOptions& options) {
  ARROW_RETURN_NOT_OK(CheckReadOptions(options));
  ARROW_ASSIGN_OR_RAISE(read::TaskUnits units, read::TaskUnits::Make(execution, context, options));
  execution.recorder->Update([&](Metrics& metrics) { metrics.snapshot_id = context->snapshot_id; });
  const int threads = options.threads > 0 ? options.threads : execution.resources->threads;
  const stream::StreamOptions stream_options{.threads = threads,
                                             .helpers = options.callers_decode ? 0 : threads - 1,
                                             .depth = options.open_ahead,
                                             .ordered = options.ordered,
                                             .limit = context->limit};
  std::shared_ptr<arrow::Schema> schema = units.schema();
  auto pipeline = std::make_shared<Pipeline>(execution, stream_options, std::move(units),
                                             std::move(source), options.planning);
  return std::make_shared<TaskReader>(std::move(execution), std::move(context), std::move(schema),
                                      std::move(pipeline));
}

}  // namespace calve::scan
