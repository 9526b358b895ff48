#include "scan/task_reader.h"

#include <atomic>
#include <deque>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <thread>

#include "base/source_reader.h"
#include "read/task_units.h"
#include "runtime/cancellation.h"
#include "scan/make_context.h"
#include "stream/stream.h"

namespace calve::scan {
namespace {

// What the manifest says that a task will give. It may be wrong.
int64_t PromisedRows(const task::ScanTask& task) {
  const bool gives_all = task.context->trust_record_counts && task.is_whole_file() &&
                         task.deletes.empty() && task.residual->op == expr::Op::kTrue;
  return gives_all ? std::max<int64_t>(task.file->record_count, 0) : 0;
}

// All that an execution holds while it runs. A thread of its own feeds the stream, since a task
// source may block.
//
// A stream is given no more tasks than promise to reach the limit. Where they fall short, another
// round follows, with a new stream.
class Pipeline final : public BatchSource {
 public:
  Pipeline(stream::Execution execution, task::ScanContextPtr context,
           const stream::StreamOptions& options, read::TaskUnits units,
           std::unique_ptr<task::TaskSource> source, Planning planning)
      : execution_(std::move(execution)),
        context_(std::move(context)),
        options_(options),
        units_(std::move(units)),
        source_(std::move(source)),
        planning_(planning) {}

  ~Pipeline() override {
    Cancel();
    if (feeder_.joinable()) feeder_.join();
  }

  Result<std::shared_ptr<arrow::RecordBatch>> Next() override {
    while (true) {
      std::shared_lock reading(round_mutex_);
      const int64_t round = round_;
      std::optional<stream::Item> item;
      if (stream_) ARROW_RETURN_NOT_OK(stream_->Next().Value(&item));
      if (item) {
        rows_given_ += item->rows;
        const auto batch = std::static_pointer_cast<arrow::RecordBatch>(item->value);
        return item->rows < batch->num_rows() ? batch->Slice(0, item->rows) : batch;
      }
      if (stream_ && !context_->limit) return nullptr;
      reading.unlock();
      const std::scoped_lock alone(round_mutex_);
      if (round != round_) continue;
      if (context_->limit == rows_given_.load() || added_all_) return nullptr;
      ARROW_RETURN_NOT_OK(StartRound());
    }
  }

  bool serves_many() const override { return true; }

  void Cancel() override {
    const std::scoped_lock lock(mutex_);
    cancelled_ = true;
    if (stream_) stream_->Fail(runtime::CancelledStatus());
    source_->Cancel();
  }

  Status Narrow(const Expression& filter) override {
    ARROW_ASSIGN_OR_RAISE(expr::ExprPtr bound,
                          BindFilter({.filter = filter}, *context_->readable_schema));
    units_.Narrow(std::move(bound));
    return Status::OK();
  }

  Metrics metrics() const override {
    const std::scoped_lock lock(mutex_);
    Metrics metrics = execution_.recorder->Read();
    AddStreamFigures(metrics, earlier_rounds_);
    metrics.snapshot_id = context_->snapshot_id;
    metrics.peak_memory = execution_.memory->peak();
    return metrics;
  }

 private:
  Status StartRound() {
    if (feeder_.joinable()) feeder_.join();
    stream::StreamOptions options = options_;
    if (options.limit) *options.limit -= rows_given_;
    // Swapped for the last round's, which is then destroyed after the lock is let go.
    auto stream = std::make_unique<stream::Stream>(execution_, options);
    const std::scoped_lock lock(mutex_);
    if (cancelled_) return runtime::CancelledStatus();
    AddStreamFigures(earlier_rounds_, earlier_rounds_);
    stream_.swap(stream);
    ++round_;
    feeder_ = std::thread([this, limit = options.limit] {
      const Status status = Guarded([&] { return Feed(limit); });
      status.ok() ? stream_->Close() : stream_->Fail(status);
    });
    return Status::OK();
  }

  Status Feed(std::optional<int64_t> rows_missing) {
    while (rows_missing.value_or(1) > 0 && stream_->WaitForRoom()) {
      while (!planned_all_ && (planned_.empty() || planning_ == Planning::kEager)) {
        ARROW_ASSIGN_OR_RAISE(std::vector<task::ScanTask> tasks, source_->Next());
        planned_all_ = tasks.empty();
        std::ranges::move(tasks, std::back_inserter(planned_));
      }
      added_all_ = planned_.empty();
      if (added_all_) break;
      task::ScanTask task = std::move(planned_.front());
      planned_.pop_front();
      if (rows_missing) *rows_missing -= PromisedRows(task);
      const int64_t new_key_bytes = units_.NewKeyBytes(task);
      ARROW_ASSIGN_OR_RAISE(stream::UnitPtr unit, units_.UnitFor(std::move(task)));
      stream_->Add(std::move(unit), new_key_bytes);
    }
    return Status::OK();
  }

  void AddStreamFigures(Metrics& sum, const Metrics& earlier) const {
    if (!stream_) return;
    const stream::StreamTimes times = stream_->times();
    sum.time_elapsed_opening = earlier.time_elapsed_opening + times.idle_opening;
    sum.time_elapsed_fetching = earlier.time_elapsed_fetching + times.idle_fetching;
    sum.time_elapsed_decoding = earlier.time_elapsed_decoding + times.decoding;
    sum.metadata_load_time = earlier.metadata_load_time + times.opening;
    sum.delete_load_time = earlier.delete_load_time + times.shared;
    sum.files_finished = earlier.files_finished + stream_->units_finished();
  }

  const stream::Execution execution_;
  const task::ScanContextPtr context_;
  const stream::StreamOptions options_;
  read::TaskUnits units_;
  const std::unique_ptr<task::TaskSource> source_;
  const Planning planning_;

  // The feeder's own.
  std::deque<task::ScanTask> planned_;
  bool planned_all_ = false;
  std::atomic<bool> added_all_ = false;

  // Shared by those who read a round, and held alone to start one.
  std::shared_mutex round_mutex_;
  int64_t round_ = 0;
  std::atomic<int64_t> rows_given_ = 0;

  // Guards these against `Cancel` and `metrics`, which must not wait for a round.
  mutable std::mutex mutex_;
  bool cancelled_ = false;
  Metrics earlier_rounds_;
  std::unique_ptr<stream::Stream> stream_;
  std::thread feeder_;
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
  const int threads = options.threads > 0 ? options.threads : execution.resources->threads;
  const stream::StreamOptions stream_options{.threads = threads,
                                             .helpers = options.callers_decode ? 0 : threads - 1,
                                             .depth = options.open_ahead,
                                             .ordered = options.ordered,
                                             .limit = context->limit};
  std::shared_ptr<arrow::Schema> schema = units.schema();
  return std::make_shared<SourceReader>(
      std::move(schema),
      std::make_shared<Pipeline>(std::move(execution), std::move(context), stream_options,
                                 std::move(units), std::move(source), options.planning));
}

}  // namespace calve::scan
