#include <arrow/record_batch.h>

#include <algorithm>
#include <functional>
#include <mutex>

#include "base/source_reader.h"
#include "changes/changed_files.h"
#include "changes/comparison.h"
#include "changes/state.h"
#include "plan/delete_index.h"
#include "read/file_unit.h"
#include "runtime/cancellation.h"
#include "scan/state.h"
#include "stream/stream.h"

namespace calve::changes {
namespace {

constexpr int64_t kMinHeldBytes = 64 << 10;
// However full the budget is just then, this fraction of it may be used to hold rows.
constexpr int64_t kLeastShareDivisor = 16;
// More would each get so little memory that every spilled bucket had to be split again.
constexpr int kMaxDrainingThreads = 8;

int64_t ExpectedRows(const std::vector<ChangedFile>& files) {
  int64_t rows = 0;
  for (const ChangedFile& file : files) format::AddRecorded(rows, file.ExpectedRows());
  return rows;
}

// The quarter that the execution's share leaves, so that rows can be added whatever has been
// fetched. What spills decides the order of rows, so for one that repeats, other executions play no
// part.
int64_t MemoryForRows(const runtime::MemoryAccount& memory, bool ordered) {
  const int64_t quarter = ordered ? memory.limit() / 4 : memory.share() / 3;
  return std::max({quarter, memory.limit() / kLeastShareDivisor, kMinHeldBytes});
}

// What is done with a batch that was read. Gives a batch of the output, or null.
using Digest = std::function<Result<BatchPtr>(const arrow::RecordBatch&)>;

struct Postponed {
  BatchPtr batch;
  Digest digest;
};

// The same unit, whose batches and whose children's are digested on the thread that decoded them.
// For a stream in order it postpones that: each item is for the consumer to digest in its turn.
class DigestUnit final : public stream::Unit {
 public:
  DigestUnit(stream::UnitPtr unit, Digest digest, bool postpones)
      : unit_(std::move(unit)), digest_(std::move(digest)), postpones_(postpones) {}

  Result<stream::Step> Advance(std::vector<io::ReadResult> fetched) override {
    ARROW_ASSIGN_OR_RAISE(stream::Step step, unit_->Advance(std::move(fetched)));
    if (auto* children = std::get_if<stream::Children>(&step)) {
      for (stream::UnitPtr& child : children->units) {
        child = std::make_unique<DigestUnit>(std::move(child), digest_, postpones_);
      }
    }
    const auto* item = std::get_if<stream::Item>(&step);
    if (item == nullptr) return step;
    const BatchPtr batch = std::static_pointer_cast<arrow::RecordBatch>(item->value);
    if (postpones_) {
      return stream::Item{std::make_shared<Postponed>(Postponed{batch, digest_}), item->rows,
                          item->bytes};
    }
    ARROW_ASSIGN_OR_RAISE(const BatchPtr given, digest_(*batch));
    if (!given) return stream::Ready{};
    int64_t bytes = 0;
    for (const read::ArrayPtr& column : given->column_data()) bytes += read::BytesHeld(*column);
    return stream::Item{given, given->num_rows(), bytes};
  }

  const std::string& name() const override { return unit_->name(); }

 private:
  const stream::UnitPtr unit_;
  const Digest digest_;
  const bool postpones_;
};

// All that one execution holds. It plans, and then runs a stream for each step of a `Comparison`:
// the side with fewer rows is held, and the other passes it.
//
// It is never narrowed: a row that is passed over could be the one that cancels another.
class ChangeRun final : public BatchSource {
 public:
  ChangeRun(std::shared_ptr<const ChangesState> state, const ReadOptions& options)
      : state_(std::move(state)),
        execution_(state_->table.state().NewExecution()),
        options_(options),
        threads_(options.threads > 0 ? options.threads : execution_.resources->threads),
        draining_threads_(options.ordered ? 1 : std::min(threads_, kMaxDrainingThreads)) {}

  Result<BatchPtr> Next(int64_t& /*number*/) override;
  void Cancel() override;
  Metrics metrics() const override;

 private:
  enum class Stage : uint8_t { kPlanning, kHolding, kPassing, kNetting, kPairing, kEnded };

  bool reads_files() const { return stage_ == Stage::kHolding || stage_ == Stage::kPassing; }
  Status StartNextStage();
  Status Plan();
  Status AddFiles(std::vector<ChangedFile> files, const Digest& digest, stream::Stream& stream);
  Status Fill(Stage stage, stream::Stream& stream);
  void AddStreamFigures(Metrics& metrics) const;

  const std::shared_ptr<const ChangesState> state_;
  const stream::Execution execution_;
  const ReadOptions options_;
  const int threads_;
  const int draining_threads_;
  std::stop_source stop_;

  ChangedFiles files_;
  runtime::Reservation files_memory_;
  Sign passing_sign_ = 1;
  std::optional<read::TaskUnits> units_;
  std::optional<Comparison> comparison_;

  // Guards the rest against the other threads; `Next` reads them without it.
  mutable std::mutex mutex_;
  Stage stage_ = Stage::kPlanning;
  // Of the plan, and of the streams that have ended.
  Metrics figures_;
  // Last, since its units refer to the comparison.
  std::unique_ptr<stream::Stream> stream_;
};

Result<BatchPtr> ChangeRun::Next(int64_t& /*number*/) {
  while (stage_ != Stage::kEnded) {
    std::optional<stream::Item> item;
    if (stream_) {
      ARROW_ASSIGN_OR_RAISE(item, stream_->Next());
    }
    if (!item) {
      ARROW_RETURN_NOT_OK(StartNextStage());
    } else if (options_.ordered && reads_files()) {
      const auto& [read, digest] = *static_cast<const Postponed*>(item->value.get());
      ARROW_ASSIGN_OR_RAISE(BatchPtr batch, digest(*read));
      if (batch) return batch;
    } else {
      return std::static_pointer_cast<arrow::RecordBatch>(item->value);
    }
  }
  return nullptr;
}

void ChangeRun::Cancel() {
  stop_.request_stop();
  const std::lock_guard lock(mutex_);
  if (stream_) stream_->Fail(runtime::CancelledStatus());
}

Status ChangeRun::StartNextStage() {
  if (stage_ == Stage::kPlanning) ARROW_RETURN_NOT_OK(Plan());
  const auto stage = static_cast<Stage>(static_cast<int>(stage_) + 1);
  std::unique_ptr<stream::Stream> stream;
  if (stage != Stage::kEnded) {
    const bool drains = stage >= Stage::kNetting;
    const int threads = drains ? draining_threads_ : threads_;
    stream = std::make_unique<stream::Stream>(
        execution_, stream::StreamOptions{.threads = threads,
                                          .helpers = threads - 1,
                                          .depth = drains ? std::optional(0) : options_.open_ahead,
                                          .ordered = options_.ordered});
    ARROW_RETURN_NOT_OK(Fill(stage, *stream));
    if (!drains) units_->queue().Flush(*stream, /*is_last=*/stage == Stage::kPassing);
    stream->Close();
  }
  // The stream that has ended is destroyed after the lock is let go.
  const std::lock_guard lock(mutex_);
  if (stop_.stop_requested()) return runtime::CancelledStatus();
  AddStreamFigures(figures_);
  stage_ = stage;
  std::swap(stream_, stream);
  return Status::OK();
}

Status ChangeRun::Plan() {
  plan::PlanRequest from = state_->from;
  plan::PlanRequest to = state_->to;
  from.threads = to.threads = threads_;
  ARROW_ASSIGN_OR_RAISE(files_, PlanChanges(from, to, execution_, stop_.get_token()));

  Metrics planned{.planning_finished = true};
  int64_t bytes = 0;
  for (const auto* files : {&files_.deleted, &files_.inserted, &files_.mixed}) {
    for (const ChangedFile& file : *files) {
      ++planned.files_planned;
      format::AddRecorded(planned.rows_planned, file.task.file->record_count);
      format::AddRecorded(planned.bytes_planned, file.task.length);
      bytes += plan::FootprintOf(*file.task.file) + static_cast<int64_t>(sizeof(file));
    }
  }
  files_memory_ = runtime::Reservation(execution_.memory, bytes);

  const int64_t deleted = ExpectedRows(files_.deleted);
  const int64_t inserted = ExpectedRows(files_.inserted);
  passing_sign_ = files_.inserted.empty() || (deleted > inserted) ? -1 : 1;
  int64_t held = ExpectedRows(files_.mixed);
  format::AddRecorded(held, passing_sign_ > 0 ? deleted : inserted);
  const std::string& spill_directory =
      state_->spill_directory.empty() ? options_.spill_directory : state_->spill_directory;
  comparison_.emplace(
      state_->shape,
      ComparisonOptions{.memory = MemoryForRows(*execution_.memory, options_.ordered),
                        .spill_directory = spill_directory,
                        .expected_rows = held,
                        .threads = draining_threads_,
                        .batch = read::LimitsFor(execution_, options_.batch_size)},
      execution_.memory);
  ReadOptions plain = options_;
  plain.compact_arrays = false;
  plain.spill_directory = spill_directory;
  ARROW_ASSIGN_OR_RAISE(
      units_, read::TaskUnits::Make(execution_, to.context, plain, /*keeps_order=*/false));
  const std::lock_guard lock(mutex_);
  figures_ = planned;
  return Status::OK();
}

Status ChangeRun::AddFiles(std::vector<ChangedFile> files, const Digest& digest,
                           stream::Stream& stream) {
  for (ChangedFile& file : files) {
    ARROW_ASSIGN_OR_RAISE(read::KeyedUnit keyed,
                          file.contrast
                              ? MakeContrastUnit(*units_, std::move(file.task),
                                                 std::move(*file.contrast), files_.difference)
                              : units_->UnitFor(std::move(file.task)));
    keyed.unit = std::make_unique<DigestUnit>(std::move(keyed.unit), digest, options_.ordered);
    units_->queue().Add(std::move(keyed), stream);
  }
  return Status::OK();
}

Status ChangeRun::Fill(Stage stage, stream::Stream& stream) {
  const auto side = [&](Sign sign) {
    return std::exchange(sign > 0 ? files_.inserted : files_.deleted, {});
  };
  const auto hold = [this](Sign sign) {
    return [this, sign](const arrow::RecordBatch& batch) -> Result<BatchPtr> {
      ARROW_RETURN_NOT_OK(comparison_->Hold(batch, sign));
      return nullptr;
    };
  };
  if (stage == Stage::kHolding) {
    ARROW_RETURN_NOT_OK(AddFiles(std::exchange(files_.mixed, {}), hold(1), stream));
    return AddFiles(side(-passing_sign_), hold(-passing_sign_), stream);
  }
  if (stage == Stage::kPassing) {
    const auto pass = [this](const arrow::RecordBatch& batch) {
      return comparison_->Pass(batch, passing_sign_);
    };
    return AddFiles(side(passing_sign_), pass, stream);
  }
  units_.reset();
  files_memory_.Resize(0);
  const Rule rule = stage == Stage::kNetting ? Rule::kNet : Rule::kPair;
  ARROW_ASSIGN_OR_RAISE(auto units, comparison_->DrainUnits(rule));
  for (stream::UnitPtr& unit : units) stream.Add(std::move(unit));
  return Status::OK();
}

void ChangeRun::AddStreamFigures(Metrics& metrics) const {
  if (!stream_) return;
  const stream::StreamTimes times = stream_->times();
  metrics.time_elapsed_decoding += times.decoding;
  if (!reads_files()) return;
  metrics.time_elapsed_opening += times.idle_opening;
  metrics.time_elapsed_fetching += times.idle_fetching;
  metrics.metadata_load_time += times.opening;
  metrics.delete_load_time += times.shared;
  metrics.files_finished += stream_->units_finished();
}

Metrics ChangeRun::metrics() const {
  Metrics metrics = execution_.recorder->Read();
  const std::lock_guard lock(mutex_);
  Metrics own = figures_;
  AddStreamFigures(own);
  // The recorder has these of more than the changed files.
  metrics.files_planned = metrics.rows_planned = metrics.bytes_planned = 0;
  metrics.planning_finished = true;
  metrics.Add(own);
  metrics.snapshot_id = state_->to.context->snapshot_id;
  metrics.peak_memory = execution_.memory->peak();
  return metrics;
}

}  // namespace

std::shared_ptr<Reader> MakeChangeReader(const std::shared_ptr<const ChangesState>& state,
                                         const ReadOptions& options) {
  return std::make_shared<SourceReader>(state->shape.output_schema,
                                        std::make_shared<ChangeRun>(state, options));
}

}  // namespace calve::changes
