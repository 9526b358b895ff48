#include "scan/task_reader.h"

#include <condition_variable>
#include <iterator>
#include <mutex>
#include <optional>
#include <thread>

#include "base/source_reader.h"
#include "read/task_units.h"
#include "runtime/cancellation.h"
#include "scan/batch_joiner.h"
#include "scan/state.h"
#include "stream/stream.h"
#include "task/statistics.h"

namespace calve::scan {
namespace {

constexpr size_t kMostPutOff = 65'536;
// How long a caller waits for a batch to fill.
constexpr auto kLongestHold = std::chrono::seconds(1);

bool Joins(const ReadOptions& options, const task::ScanContext& context) {
  return options.full_batches && !options.compact_arrays && !context.projection.empty();
}

std::shared_ptr<arrow::RecordBatch> BatchOf(const stream::Item& item) {
  const auto batch = std::static_pointer_cast<arrow::RecordBatch>(item.value);
  return item.rows < batch->num_rows() ? batch->Slice(0, item.rows) : batch;
}

// All that an execution holds while it runs. A thread of its own feeds the stream, since a task
// source may block.
class Pipeline final : public BatchSource {
 public:
  Pipeline(stream::Execution execution, task::ScanContextPtr context,
           const stream::StreamOptions& options, read::TaskUnits units,
           std::unique_ptr<task::TaskSource> source, const ReadOptions& read)
      : execution_(std::move(execution)),
        context_(std::move(context)),
        units_(std::move(units)),
        source_(std::move(source)),
        planning_(read.planning),
        ordered_(read.ordered),
        stream_(execution_, options) {
    if (Joins(read, *context_))
      joiner_.emplace(read.batch_size, read::BatchBytes(execution_.memory->limit()));
  }

  ~Pipeline() override {
    Cancel();
    if (feeder_.joinable()) feeder_.join();
  }

  Result<std::shared_ptr<arrow::RecordBatch>> Next(int64_t& number) override {
    std::call_once(started_, [this] {
      feeder_ = std::thread([this] {
        const Status status = Guarded([&] { return Feed(); });
        status.ok() ? stream_.Close() : stream_.Fail(status);
      });
    });
    if (joiner_) return NextJoined(number);
    ARROW_ASSIGN_OR_RAISE(const std::optional<stream::Item> item, stream_.Next());
    if (!item) return nullptr;
    number = item->number;
    return BatchOf(*item);
  }

  bool serves_many() const override { return true; }

  void Cancel() override {
    stream_.Fail(runtime::CancelledStatus());
    source_->Cancel();
  }

  Status Narrow(const Expression& filter) override {
    ARROW_ASSIGN_OR_RAISE(expr::ExprPtr bound,
                          BindFilter({.filter = filter}, *context_->readable_schema));
    units_.Narrow(std::move(bound));
    return Status::OK();
  }

  Metrics metrics() const override {
    Metrics metrics = execution_.recorder->Read();
    stream_.times().AddTo(metrics);
    metrics.files_finished = stream_.units_finished();
    metrics.snapshot_id = context_->snapshot_id;
    metrics.peak_memory = execution_.memory->peak();
    return metrics;
  }

 private:
  // Callers decode and copy outside the lock, and hand in what they have taken in its order.
  Result<std::shared_ptr<arrow::RecordBatch>> NextJoined(int64_t& number) {
    const auto deadline = std::chrono::steady_clock::now() + kLongestHold;
    std::unique_lock lock(joining_);
    while (!joiner_->has_batch()) {
      // The batches of an ordered read must not depend on time.
      const bool gives_up = !ordered_ && joiner_->is_filling();
      ++takers_;
      lock.unlock();
      const auto taken = Guarded([&]() -> Result<stream::Stream::Polled> {
        if (gives_up) return stream_.NextBefore(deadline);
        ARROW_ASSIGN_OR_RAISE(std::optional<stream::Item> item, stream_.Next());
        return stream::Stream::Polled{item, !item};
      });
      lock.lock();
      const stream::Item* const item = taken.ok() && taken->item ? &*taken->item : nullptr;
      if (item) joined_.wait(lock, [&] { return items_joined_ == item->number; });
      items_joined_ += item ? 1 : 0;
      --takers_;
      joined_.notify_all();
      if (item) {
        joiner_->Add(BatchOf(*item), item->bytes);
        continue;
      }
      // The rows before a failure come first, and the stream then repeats it.
      const bool has_ended = !taken.ok() || taken->finished;
      if (has_ended) joined_.wait(lock, [&] { return takers_ == 0; });
      joiner_->Flush();
      if (!has_ended || joiner_->has_batch()) continue;
      ARROW_RETURN_NOT_OK(taken.status());
      return nullptr;
    }
    const BatchJoiner::Parts parts = joiner_->Take();
    number = batches_given_++;
    lock.unlock();
    return BatchJoiner::Join(parts);
  }

  Status Feed() {
    std::vector<task::ScanTask> planned;
    while (true) {
      ARROW_ASSIGN_OR_RAISE(const bool wanted, WantsMore());
      if (!wanted) return Status::OK();
      if (units_.queue().held() > 0 && source_->Stalls()) units_.queue().Flush(stream_, false);
      ARROW_ASSIGN_OR_RAISE(std::vector<task::ScanTask> tasks, source_->Next());
      if (tasks.empty()) break;
      std::ranges::move(tasks, std::back_inserter(planned));
      if (planning_ == Planning::kLazy) ARROW_RETURN_NOT_OK(Take(std::exchange(planned, {})));
    }
    ARROW_RETURN_NOT_OK(Take(std::move(planned)));
    // Those that were put off have no deletes.
    units_.queue().Flush(stream_, /*is_last=*/true);
    return AddPutOff();
  }

  // Once the manifests promise the limit, no more is planned until the files have had their say.
  Result<bool> WantsMore() {
    const int64_t limit = context_->limit.value_or(INT64_MAX);
    if (context_->limit && promised_rows_ >= limit) {
      ARROW_RETURN_NOT_OK(AddPutOff());
      promised_rows_ = stream_.WaitUntilIdle().value_or(limit);
      if (promised_rows_ >= limit) return false;
    }
    return stream_.WaitForRoom();
  }

  Status Take(std::vector<task::ScanTask> tasks) {
    for (task::ScanTask& task : tasks) {
      ARROW_ASSIGN_OR_RAISE(const bool wanted, WantsMore());
      if (!wanted) break;
      promised_rows_ = task::SaturatingAdd(promised_rows_, task.recorded_rows().value_or(0));
      if (!units_.TakesRecordedCount(task)) {
        ARROW_RETURN_NOT_OK(Add(std::move(task)));
      } else if (put_off_.push_back(std::move(task)); put_off_.size() == kMostPutOff) {
        ARROW_RETURN_NOT_OK(AddPutOff());
      }
    }
    return Status::OK();
  }

  // A recorded count is believed only after the files that are opened anyway have borne theirs out.
  Status AddPutOff() {
    units_.queue().Flush(stream_, false);
    if (put_off_.empty() || !stream_.WaitUntilIdle()) return Status::OK();
    for (task::ScanTask& task : std::exchange(put_off_, {})) {
      if (!stream_.WaitForRoom()) break;
      ARROW_RETURN_NOT_OK(Add(std::move(task)));
    }
    return Status::OK();
  }

  Status Add(task::ScanTask task) {
    ARROW_ASSIGN_OR_RAISE(read::KeyedUnit unit, units_.UnitFor(std::move(task)));
    units_.queue().Add(std::move(unit), stream_);
    return Status::OK();
  }

  const stream::Execution execution_;
  const task::ScanContextPtr context_;
  read::TaskUnits units_;
  const std::unique_ptr<task::TaskSource> source_;
  const Planning planning_;
  const bool ordered_;
  // The feeder's own.
  int64_t promised_rows_ = 0;
  std::vector<task::ScanTask> put_off_;
  // Guards the next four.
  std::mutex joining_;
  std::optional<BatchJoiner> joiner_;
  int64_t takers_ = 0;
  int64_t items_joined_ = 0;
  int64_t batches_given_ = 0;
  std::condition_variable joined_;
  stream::Stream stream_;
  std::once_flag started_;
  std::thread feeder_;
};

}  // namespace

Status CheckReadOptions(const ReadOptions& options) {
  if (options.threads < 0) return Status::Invalid("the number of threads cannot be negative");
  if (options.open_ahead.value_or(0) < 0) return Status::Invalid("open-ahead cannot be negative");
  if (options.batch_size < 1) return Status::Invalid("the batch size must be at least 1");
  if (options.slice_rows < 1) return Status::Invalid("a slice must have at least 1 row");
  return Status::OK();
}

Result<std::shared_ptr<Reader>> ReadTasks(stream::Execution execution, task::ScanContextPtr context,
                                          std::unique_ptr<task::TaskSource> source,
                                          const ReadOptions& options,
                                          std::shared_ptr<const std::atomic<bool>>* has_miscount) {
  ARROW_RETURN_NOT_OK(CheckReadOptions(options));
  ReadOptions decoding = options;
  if (Joins(options, *context)) decoding.batch_size = BatchJoiner::RowsToDecode(options.batch_size);
  const bool collects = options.collects && !context->limit;
  ARROW_ASSIGN_OR_RAISE(read::TaskUnits units, read::TaskUnits::Make(execution, context, decoding,
                                                                     options.ordered && !collects));
  if (has_miscount != nullptr) *has_miscount = units.has_miscount();
  const int threads = options.threads > 0 ? options.threads : execution.resources->threads;
  const stream::StreamOptions stream_options{.threads = threads,
                                             .helpers = options.callers_decode ? 0 : threads - 1,
                                             .depth = options.open_ahead,
                                             .ordered = options.ordered,
                                             .collects = collects,
                                             .limit = context->limit};
  std::shared_ptr<arrow::Schema> schema = units.schema();
  return std::make_shared<SourceReader>(
      std::move(schema),
      std::make_shared<Pipeline>(std::move(execution), std::move(context), stream_options,
                                 std::move(units), std::move(source), options));
}

}  // namespace calve::scan
