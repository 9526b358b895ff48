#include "changes/change_run.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <iterator>

#include "changes/change_plan.h"
#include "plan/delete_index.h"
#include "plan/manifest_reader.h"
#include "read/file_unit.h"
#include "runtime/cancellation.h"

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

}  // namespace

ChangeRun::ChangeRun(std::shared_ptr<const ChangesState> state, stream::Execution execution,
                     const ReadOptions& options)
    : state_(std::move(state)),
      execution_(std::move(execution)),
      options_(options),
      threads_(options.threads > 0 ? options.threads : execution_.resources->threads),
      draining_threads_(options.ordered ? 1 : std::min(threads_, kMaxDrainingThreads)) {}

Result<BatchPtr> ChangeRun::Next() {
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
  comparison_.emplace(
      state_->shape,
      ComparisonOptions{.memory = MemoryForRows(*execution_.memory, options_.ordered),
                        .spill_directory = state_->spill_directory,
                        .expected_rows = held,
                        .threads = draining_threads_,
                        .batch = read::LimitsFor(execution_, options_.batch_size)},
      execution_.memory);
  ReadOptions plain = options_;
  plain.compact_arrays = false;
  ARROW_ASSIGN_OR_RAISE(units_, read::TaskUnits::Make(execution_, to.context, plain));
  const std::lock_guard lock(mutex_);
  figures_ = planned;
  return Status::OK();
}

Status ChangeRun::AddFiles(std::vector<ChangedFile> files, const Digest& digest,
                           stream::Stream& stream) {
  for (ChangedFile& file : files) {
    task::ScanTask with_all_deletes = file.task;
    if (file.contrast) with_all_deletes.deletes.AppendAll(file.contrast->other.deletes);
    const int64_t key_bytes = units_->NewKeyBytes(with_all_deletes);
    ARROW_ASSIGN_OR_RAISE(
        stream::UnitPtr unit,
        file.contrast ? MakeContrastUnit(*units_, std::move(file.task), std::move(*file.contrast))
                      : units_->UnitFor(std::move(file.task)));
    stream.Add(options_.ordered ? MakePostponingUnit(std::move(unit), digest)
                                : MakeDigestUnit(std::move(unit), digest),
               key_bytes);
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
  ARROW_ASSIGN_OR_RAISE(auto units, stage == Stage::kNetting ? comparison_->NettingUnits()
                                                             : comparison_->PairingUnits());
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

void ChangeRun::Report(Metrics& metrics) const {
  const std::lock_guard lock(mutex_);
  Metrics own = figures_;
  AddStreamFigures(own);
  metrics.files_planned = metrics.rows_planned = metrics.bytes_planned = 0;
  metrics.planning_finished = true;
  metrics.Add(own);
}

}  // namespace calve::changes
