#include "read/file_unit.h"

#include <arrow/type.h>

#include <algorithm>

#include "read/columns/arrow_types.h"
#include "read/edition.h"
#include "read/footer_bytes.h"
#include "read/row_group_unit.h"
#include "read/task_units.h"

namespace calve::read {
namespace {

// Rows of a window are numbered in 32 bits.
constexpr int64_t kMaxBatchRows = 1 << 24;
// A file is fetched before its footer only where so many of its size fit the memory limit.
constexpr int64_t kBlindFetchesInLimit = 16;
// From here on, the files before it hide a further round trip.
constexpr int64_t kFilesInLongScan = 32;
// Enough for the footer of one row group of a hundred columns.
constexpr int64_t kShortTail = 24 << 10;
constexpr int64_t kDeleteBatchRows = 16384;

class FileUnit final : public stream::Unit {
 public:
  FileUnit(std::shared_ptr<ReadSettings> settings, task::ScanTask task,
           std::shared_ptr<const OutputColumns> output, std::shared_ptr<RowSelector> selector)
      : settings_(std::move(settings)),
        task_(std::move(task)),
        output_(std::move(output)),
        selects_by_filter_alone_(!selector && task_.deletes.empty()),
        selector_(std::move(selector)) {}

  Result<stream::Step> Advance(std::vector<io::ReadResult> fetched) override {
    if (!opening_) {
      if (task_.residual->op == expr::Op::kFalse || IsNarrowedAway()) return stream::Done{};
      ARROW_RETURN_NOT_OK(Start());
      if (WillReadEveryByte()) return *opening_->bytes.WantAll();
      if (IsSmallAndMostlyUnwanted()) return BesideDeletes(*opening_->bytes.WantTail(kShortTail));
    }
    Opening& opening = *opening_;
    if (!opening.is_open) {
      opening.bytes.Add(std::move(fetched));
      ARROW_ASSIGN_OR_RAISE(std::optional<stream::Wait> wait, opening.reader->Open(opening.bytes));
      opening.is_open = !wait;
      if (wait) return BesideDeletes(std::move(*wait));
    }
    if (opening.works.empty())
      ARROW_RETURN_NOT_OK(selector_->Settle(*opening.reader).Value(&opening.works));
    if (!opening.works.empty()) return stream::Wait{.shared = std::exchange(opening.works, {})};
    return YieldRowGroups(opening);
  }

  const std::string& name() const override { return task_.file->path; }

 private:
  // Made only when the unit starts, since thousands may be queued.
  struct Opening {
    stream::FileBytes bytes;
    std::unique_ptr<FileReader> reader;
    Works works;
    bool is_open = false;
  };

  // The first wait is for the footer or header, and the deletes load beside it.
  stream::Wait BesideDeletes(stream::Wait wait) {
    wait.shared = std::exchange(opening_->works, {});
    wait.cacheable = true;
    return wait;
  }

  // By whichever metrics the plan has kept.
  bool IsNarrowedAway() const {
    const expr::ExprPtr filter = settings_->narrowing.Get();
    if (!filter || !task_.context->prune) return false;
    const expr::ExprPtr left = expr::Simplify(filter, [&](const expr::Term& term) {
      return expr::FileBounds(*task_.file, term.field_id, *term.type);
    });
    return left->op == expr::Op::kFalse;
  }

  // Then asking for the footer first would only add a round trip.
  bool WillReadEveryByte() const {
    const task::ScanContext& context = *task_.context;
    const stream::Execution& execution = settings_->execution;
    const auto is_read = [&](const format::Field& column) {
      return std::ranges::find(context.projection, column.id) != context.projection.end();
    };
    return IsWorthFetchingBlind(opening_->bytes,
                                execution.memory->limit() / kBlindFetchesInLimit) &&
           task_.file->format != format::FileFormat::kAvro && task_.is_whole_file() &&
           task_.passes_every_row() && selects_by_filter_alone_ && !context.limit &&
           !settings_->narrowing.Get() &&
           context.projection.size() >= context.schema->fields().size() &&
           std::ranges::all_of(context.schema->fields(), is_read);
  }

  // Whether a file that would be fetched whole has unwanted columns that cost more than asking for
  // its footer first. Columns are taken to be of one size.
  bool IsSmallAndMostlyUnwanted() const {
    const task::ScanContext& context = *task_.context;
    const stream::FileBytes& bytes = opening_->bytes;
    const int64_t all = std::ssize(context.schema->fields());
    const int64_t wanted = std::ssize(context.projection) + (task_.passes_every_row() ? 0 : 1);
    return task_.file->content == format::Content::kData &&
           settings_->files_started++ >= kFilesInLongScan &&
           task_.file->format != format::FileFormat::kAvro && wanted < all && bytes.size() > 0 &&
           bytes.size() <= bytes.hints().whole_file &&
           bytes.size() / all * (all - wanted) - kShortTail > bytes.hints().request_cost;
  }

  Status Start() {
    const stream::Execution& execution = settings_->execution;
    ARROW_ASSIGN_OR_RAISE(const auto key, execution.keys->OfFile(task_.file->key_metadata));
    if (!selector_) selector_ = SelectLiveRows();
    ARROW_ASSIGN_OR_RAISE(auto reader, MakeFileReader(task_.file->format, execution));
    ARROW_ASSIGN_OR_RAISE(auto requested, selector_->Request(task_, settings_->deletes.get()));
    io::AccessHints hints = execution.store->Hints(name());
    if (requested.footer_may_suffice) hints.whole_file = 0;
    opening_ = std::make_unique<Opening>(Opening{
        {name(), task_.file->file_size, hints, EditionOf(*task_.file, task_.context->snapshot_id)},
        std::move(reader),
        std::move(requested.works)});
    if (key) ARROW_RETURN_NOT_OK(opening_->reader->UseKey(*key, opening_->bytes, execution));
    execution.recorder->Add(&Metrics::files);
    return Status::OK();
  }

  Result<stream::Step> YieldRowGroups(Opening& opening) const {
    const std::optional<int64_t> rows = opening.reader->row_count();
    if (rows) settings_->NoteRows(*task_.file, *rows);
    if (settings_->on_open) settings_->on_open(*task_.file, *opening.reader);
    ARROW_ASSIGN_OR_RAISE(const RowSelector::Needs needs,
                          selector_->Prepare(*opening.reader, opening.bytes.stored_size()));
    auto file =
        std::make_shared<OpenFile>(settings_, task_, output_, selector_, std::move(opening.reader),
                                   nullptr, settings_->limits, needs.keeps_few);
    ARROW_ASSIGN_OR_RAISE(file->plan, FilePlan::Make(*file->reader, task_, *output_, needs.fields));
    file->plan->projection.needs_positions |= needs.positions;
    // A format cuts its batches by what it stores, and knows nothing of the constants.
    BatchLimits& limits = file->limits;
    limits.rows =
        std::clamp<int64_t>(limits.bytes / (file->plan->constant_bytes + 1), 1, limits.rows);
    ARROW_ASSIGN_OR_RAISE(auto groups, file->reader->RowGroups(file->task, file->plan->projection));

    runtime::Recorder& recorder = *settings_->execution.recorder;
    recorder.Add(&Metrics::row_groups_total, std::ssize(groups));
    if (!rows && task_.is_whole_file()) file->groups_to_count = std::ssize(groups);
    selector_->Survey(groups, file->plan->projection);
    stream::Children children;
    int64_t rows_missing = task_.context->limit.value_or(INT64_MAX);
    for (std::unique_ptr<RowGroupReader>& group : groups) {
      if (rows_missing <= 0) break;
      expr::ExprPtr filter = file->LeftFor(*group, file->plan->filter);
      const std::optional<RowSpan> span = group->rows();
      int64_t most_rows = INT64_MAX;
      if (span && filter->op == expr::Op::kTrue && selects_by_filter_alone_) {
        most_rows = std::exchange(rows_missing, rows_missing - span->count);
      }
      if (filter->op == expr::Op::kFalse) {
        recorder.Add(&Metrics::row_groups_pruned_by_statistics);
      } else if (!span || !selector_->RulesOut(*span, recorder)) {
        children.units.push_back(
            MakeRowGroupUnit(file, opening.bytes, std::move(group), std::move(filter), most_rows));
      }
    }
    return children;
  }

  const std::shared_ptr<ReadSettings> settings_;
  const task::ScanTask task_;
  const std::shared_ptr<const OutputColumns> output_;
  const bool selects_by_filter_alone_;
  std::shared_ptr<RowSelector> selector_;
  std::unique_ptr<Opening> opening_;
};

}  // namespace

stream::UnitPtr MakeFileUnit(std::shared_ptr<ReadSettings> settings, task::ScanTask task,
                             std::shared_ptr<const OutputColumns> output,
                             std::shared_ptr<RowSelector> selector) {
  return std::make_unique<FileUnit>(std::move(settings), std::move(task), std::move(output),
                                    std::move(selector));
}

BatchLimits LimitsFor(const stream::Execution& execution, int64_t batch_rows) {
  return {std::min(batch_rows, kMaxBatchRows), BatchBytes(execution.memory->limit())};
}

// Delete files get a recorder of their own, so that they do not count as data files.
OpenDeleteFile DeleteFileOpener(stream::Execution execution, OnOpen on_open) {
  const BatchLimits limits = LimitsFor(execution, kDeleteBatchRows);
  execution.recorder = std::make_shared<runtime::Recorder>();
  auto settings =
      std::make_shared<ReadSettings>(std::move(execution), limits, nullptr, std::move(on_open));
  return [settings](task::ScanTask task, std::vector<format::Field> columns,
                    std::vector<int32_t> required_ids, bool compact) {
    auto schema = arrow::schema(StorageType(*format::StructType(columns))->fields());
    auto output = std::make_shared<OutputColumns>(
        OutputColumns{std::move(columns), std::move(schema), std::move(required_ids), compact});
    return MakeFileUnit(settings, std::move(task), std::move(output));
  };
}

}  // namespace calve::read
