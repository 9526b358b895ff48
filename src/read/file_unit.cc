#include "read/file_unit.h"

#include <arrow/type.h>

#include <algorithm>
#include <iterator>

#include "read/columns/arrow_types.h"
#include "read/contrast_probe.h"
#include "read/row_group_unit.h"
#include "read/task_units.h"

namespace calve::read {
namespace {

// Rows of a window are numbered in 32 bits.
constexpr int64_t kMaxBatchRows = 1 << 24;
// A file is fetched before its footer only where so many of its size fit the memory limit.
constexpr int64_t kBlindFetchesInLimit = 16;
constexpr int64_t kDeleteBatchRows = 8192;

void AddKeyFields(const FileDeletes& deletes, std::vector<FieldPath>& fields) {
  for (const FileDeletes::ByKey& by_key : deletes.by_key) {
    fields.insert(fields.end(), by_key.fields.begin(), by_key.fields.end());
  }
}

class FileUnit final : public stream::Unit {
 public:
  FileUnit(std::shared_ptr<const ReadSettings> settings, task::ScanTask task,
           std::shared_ptr<const OutputColumns> output, std::optional<Contrast> contrast)
      : settings_(std::move(settings)),
        path_(task.file->path),
        task_(std::move(task)),
        output_(std::move(output)),
        contrast_(std::move(contrast)) {}

  Result<stream::Step> Advance(std::vector<io::ReadResult> fetched) override {
    if (task_.residual->op == expr::Op::kFalse || IsNarrowedAway()) return stream::Done{};
    if (!opening_) {
      if (probe_) {
        if (probe_->FindsNoChange(path_)) return stream::Done{};
      } else if (contrast_) {
        ARROW_ASSIGN_OR_RAISE(probe_, ContrastProbe::Make(task_, *contrast_, *settings_->deletes));
        if (probe_) return probe_->Load();
      }
      ARROW_RETURN_NOT_OK(Start());
      if (WillReadEveryByte()) return *opening_->bytes.WantAll();
    }
    Opening& opening = *opening_;
    opening.bytes.Add(std::move(fetched));
    ARROW_ASSIGN_OR_RAISE(std::optional<stream::Wait> wait, opening.reader->Open(opening.bytes));
    if (!wait) return YieldRowGroups(opening);
    // The first wait is for the footer or header, and the deletes load beside it.
    wait->shared = std::exchange(opening.deletes.works, {});
    std::ranges::copy(std::exchange(opening.other_deletes.works, {}),
                      std::back_inserter(wait->shared));
    wait->cacheable = true;
    return std::move(*wait);
  }

  const std::string& name() const override { return path_; }

 private:
  // Made only when the unit starts, since thousands may be queued.
  struct Opening {
    stream::FileBytes bytes;
    std::unique_ptr<FileReader> reader;
    PendingDeletes deletes;
    PendingDeletes other_deletes;
  };

  // By whichever metrics the plan has kept.
  bool IsNarrowedAway() const {
    const expr::ExprPtr filter = settings_->narrowing->Get();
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
    return opening_->bytes.IsWorthFetchingBlind(execution.memory->limit() / kBlindFetchesInLimit) &&
           task_.file->format != format::FileFormat::kAvro && task_.is_whole_file() &&
           task_.residual->op == expr::Op::kTrue && task_.deletes.empty() && !contrast_ &&
           !context.limit && !settings_->narrowing->Get() &&
           context.projection.size() >= context.schema->fields().size() &&
           std::ranges::all_of(context.schema->fields(), is_read);
  }

  Status Start() {
    const stream::Execution& execution = settings_->execution;
    if (task_.file->key_metadata && !task_.file->key_metadata->empty()) {
      return Status::NotImplemented("encrypted files are not supported");
    }
    opening_ = std::make_unique<Opening>(
        Opening{{path_, task_.file->file_size, execution.store->Hints(path_)}});
    ARROW_ASSIGN_OR_RAISE(opening_->reader, MakeFileReader(task_.file->format, execution));
    if (!task_.deletes.empty()) {
      ARROW_ASSIGN_OR_RAISE(opening_->deletes, settings_->deletes->Request(task_));
    }
    if (contrast_) {
      ARROW_ASSIGN_OR_RAISE(opening_->other_deletes, settings_->deletes->Request(contrast_->other));
    }
    execution.recorder->Add(&Metrics::files);
    return Status::OK();
  }

  Result<stream::Step> YieldRowGroups(Opening& opening) const {
    const std::optional<int64_t> rows = opening.reader->row_count();
    if (rows && task_.context->trust_record_counts) {
      ARROW_RETURN_NOT_OK(CheckRowCount(*rows, *task_.file));
    }
    auto file = std::make_shared<OpenFile>(
        OpenFile{settings_->execution, settings_->limits, settings_->narrowing, task_, output_,
                 std::move(opening.reader), nullptr, opening.deletes.Finish(path_)});
    std::vector<FieldPath> key_fields;
    AddKeyFields(file->deletes, key_fields);
    if (contrast_) AddContrast(opening.other_deletes.Finish(path_), *file, key_fields);
    ARROW_ASSIGN_OR_RAISE(file->plan,
                          FilePlan::Make(file->reader->schema(), task_, *output_, key_fields));
    // A format cuts its batches by what it stores, and knows nothing of the constants.
    BatchLimits& limits = file->limits;
    limits.rows =
        std::clamp<int64_t>(limits.bytes / (file->plan->constant_bytes + 1), 1, limits.rows);
    ARROW_ASSIGN_OR_RAISE(auto groups, file->reader->RowGroups(file->task, file->plan->projection));

    runtime::Recorder& recorder = *settings_->execution.recorder;
    recorder.Add(&Metrics::row_groups_total, std::ssize(groups));
    stream::Children children;
    int64_t rows_missing = task_.context->limit.value_or(INT64_MAX);
    for (std::unique_ptr<RowGroupReader>& group : groups) {
      if (rows_missing <= 0) break;
      expr::ExprPtr filter = file->LeftFor(*group, file->plan->filter);
      if (filter->op == expr::Op::kTrue && task_.deletes.empty() && !contrast_) {
        rows_missing -= group->rows().value_or(RowSpan{}).count;
      }
      if (filter->op == expr::Op::kFalse) {
        recorder.Add(&Metrics::row_groups_pruned_by_statistics);
      } else if (!file->IsSettledByPositions(*group)) {
        children.units.push_back(
            MakeRowGroupUnit(file, opening.bytes, std::move(group), std::move(filter)));
      }
    }
    return children;
  }

  void AddContrast(FileDeletes deletes, OpenFile& file, std::vector<FieldPath>& key_fields) const {
    AddKeyFields(deletes, key_fields);
    const bool keys_differ = !contrast_->shares_keys;
    if (!keys_differ && contrast_->both_ways) deletes.by_key = file.deletes.by_key;
    file.other = {std::move(deletes), contrast_->both_ways, keys_differ};
    // A format learns from the task's deletes whether its rows need true positions.
    file.task.deletes.AppendAll(contrast_->other.deletes);
  }

  const std::shared_ptr<const ReadSettings> settings_;
  const std::string path_;
  const task::ScanTask task_;
  const std::shared_ptr<const OutputColumns> output_;
  const std::optional<Contrast> contrast_;
  std::unique_ptr<ContrastProbe> probe_;
  std::unique_ptr<Opening> opening_;
};

}  // namespace

stream::UnitPtr MakeFileUnit(std::shared_ptr<const ReadSettings> settings, task::ScanTask task,
                             std::shared_ptr<const OutputColumns> output,
                             std::optional<Contrast> contrast) {
  return std::make_unique<FileUnit>(std::move(settings), std::move(task), std::move(output),
                                    std::move(contrast));
}

BatchLimits LimitsFor(const stream::Execution& execution, int64_t batch_rows) {
  return {std::min(batch_rows, kMaxBatchRows), BatchBytes(execution.memory->limit())};
}

std::shared_ptr<OutputColumns> StorageColumns(std::vector<format::Field> columns) {
  const auto storage = StorageType(*format::StructType(columns));
  return std::make_shared<OutputColumns>(
      OutputColumns{std::move(columns), arrow::schema(storage->fields())});
}

// Delete files get a recorder of their own, so that they do not count as data files.
OpenDeleteFile DeleteFileOpener(stream::Execution execution) {
  const BatchLimits limits = LimitsFor(execution, kDeleteBatchRows);
  execution.recorder = std::make_shared<runtime::Recorder>();
  auto settings =
      std::make_shared<const ReadSettings>(ReadSettings{std::move(execution), limits, nullptr});
  return [settings](task::ScanTask task, std::vector<format::Field> columns,
                    std::vector<int32_t> required_ids, bool compact) {
    auto output = StorageColumns(std::move(columns));
    output->required_ids = std::move(required_ids);
    output->compact = compact;
    return MakeFileUnit(settings, std::move(task), std::move(output));
  };
}

}  // namespace calve::read
