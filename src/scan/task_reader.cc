#include "scan/task_reader.h"

#include <mutex>
#include <optional>
#include <thread>

#include "read/task_units.h"
#include "runtime/cancellation.h"
#include "stream/stream.h"

namespace calve::scan {
namespace {

Status CheckOptions(const ReadOptions& options) {
  if (options.threads < 0) return Status::Invalid("the number of threads cannot be negative");
  if (options.open_ahead.value_or(0) < 0) return Status::Invalid("open-ahead cannot be negative");
  if (options.batch_size < 1) return Status::Invalid("the batch size must be at least 1");
  return Status::OK();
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
        stream_(execution, options) {}

  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;

  ~Pipeline() {
    Cancel();
    if (feeder_.joinable()) feeder_.join();
  }

  Result<std::optional<stream::Item>> Next() {
    if (!feeder_.joinable()) {
      feeder_ = std::thread([this] {
        const Status status = Guarded([&] { return Feed(); });
        status.ok() ? stream_.Close() : stream_.Fail(status);
      });
    }
    return stream_.Next();
  }

  void Cancel() {
    stream_.Fail(runtime::CancelledStatus());
    source_->Cancel();
  }

  const stream::Stream& stream() const { return stream_; }

 private:
  Status Feed() {
    std::vector<task::ScanTask> planned;
    while (stream_.WaitForRoom()) {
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
      if (!stream_.WaitForRoom()) break;
      ARROW_ASSIGN_OR_RAISE(stream::UnitPtr unit, units_.UnitFor(std::move(task)));
      stream_.Add(std::move(unit));
    }
    return Status::OK();
  }

  read::TaskUnits units_;
  const std::unique_ptr<task::TaskSource> source_;
  const Planning planning_;
  stream::Stream stream_;
  std::thread feeder_;
};

class TaskReader final : public Reader {
 public:
  TaskReader(stream::Execution execution, std::shared_ptr<arrow::Schema> schema,
             std::unique_ptr<Pipeline> pipeline)
      : execution_(std::move(execution)),
        schema_(std::move(schema)),
        pipeline_(std::move(pipeline)) {}

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }

  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    batch->reset();
    {
      const std::lock_guard lock(mutex_);
      if (!pipeline_) return outcome_;
      if (!started_at_) started_at_ = Now();
    }
    const Result<std::optional<stream::Item>> next = Guarded([&] { return pipeline_->Next(); });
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
    if (pipeline_) static_cast<void>(End(Status::Invalid("the reader is closed")));
    return Status::OK();
  }

  void Cancel() override {
    const std::lock_guard lock(mutex_);
    if (outcome_.ok()) outcome_ = runtime::CancelledStatus();
    if (pipeline_) pipeline_->Cancel();
  }

  Metrics metrics() const override {
    const std::lock_guard lock(mutex_);
    if (pipeline_) RecordProgress();
    return execution_.recorder->Read();
  }

 private:
  double Now() const { return execution_.resources->clock->Now(); }

  Status End(const Status& status) {
    std::unique_ptr<Pipeline> finished;
    const std::lock_guard lock(mutex_);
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
  const std::shared_ptr<arrow::Schema> schema_;
  // Only the reading thread changes these two, so it alone may look at them without the lock.
  mutable std::mutex mutex_;
  std::unique_ptr<Pipeline> pipeline_;
  std::optional<double> started_at_;
  Status outcome_;
};

}  // namespace

Result<std::shared_ptr<Reader>> ReadTasks(stream::Execution execution, task::ScanContextPtr context,
                                          std::unique_ptr<task::TaskSource> source,
                                          const ReadOptions& options) {
  ARROW_RETURN_NOT_OK(CheckOptions(options));
  ARROW_ASSIGN_OR_RAISE(read::TaskUnits units,
                        read::TaskUnits::Make(execution, context, options.batch_size));
  execution.recorder->Update([&](Metrics& metrics) { metrics.snapshot_id = context->snapshot_id; });
  const int threads = options.threads > 0 ? options.threads : execution.resources->threads;
  const stream::StreamOptions stream_options{.threads = threads,
                                             .helpers = threads - 1,
                                             .depth = options.open_ahead,
                                             .ordered = options.ordered,
                                             .limit = context->limit};
  std::shared_ptr<arrow::Schema> schema = units.schema();
  auto pipeline = std::make_unique<Pipeline>(execution, stream_options, std::move(units),
                                             std::move(source), options.planning);
  return std::make_shared<TaskReader>(std::move(execution), std::move(schema), std::move(pipeline));
}

}  // namespace calve::scan
