#include "check/data_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <mutex>

#include "check/delete_witness.h"
#include "format/literal_binary.h"
#include "format/literal_text.h"
#include "format/time_units.h"
#include "plan/value_range.h"

namespace calve::check {
namespace {

using format::Literal;

// A footer's bounds are outer limits too. Whether this one may lie beyond `recorded` for no other
// reason: it is a cut string, ORC text that may be padded, or an ORC time, which is widened by a
// day for the writer's zone.
bool MayBeLoose(const Literal& found, const Literal& recorded, const format::Type& type,
                format::FileFormat file_format) {
  if (found.is_bytes()) {
    constexpr ptrdiff_t kShortestCut = 16;
    constexpr ptrdiff_t kLongestCharacter = 4;
    const std::string& cut = found.bytes();
    const auto [differs, rest] = std::ranges::mismatch(cut, recorded.bytes());
    if (file_format == format::FileFormat::kOrc &&
        (differs == cut.end() ? static_cast<uint8_t>(*rest) <= ' '
                              : rest == recorded.bytes().end() && *differs == ' ')) {
      return true;
    }
    return std::ssize(cut) >= kShortestCut && recorded.bytes().size() > cut.size() &&
           cut.end() - differs <= kLongestCharacter;
  }
  if (!type.is_timestamp() || file_format != format::FileFormat::kOrc) return false;
  const format::Int128 gap = format::Int128{found.integer()} - recorded.integer();
  return std::max(gap, -gap) <= 2 * format::kSecondsPerDay * format::UnitsPerSecond(type);
}

std::optional<WrongBounds> CompareBounds(const format::ContentFile& described,
                                         const read::FileReader& file,
                                         const read::ColumnPlan& field, const std::string& prefix) {
  const format::ColumnMetrics* metrics = described.FindMetrics(field.field_id);
  if (metrics == nullptr) return std::nullopt;
  const format::Type& type = *field.type;
  const auto decode = [&](const std::optional<std::string>& bytes) {
    return bytes ? format::LiteralFromBinary(type, *bytes).value_or(Literal()) : Literal();
  };
  const auto beyond = [&](const Literal& own, const Literal& recorded, int direction) {
    return !own.is_null() && !own.is_nan() && !recorded.is_null() && !recorded.is_nan() &&
           (direction < 0 ? own.Compare(recorded) < 0 : own.Compare(recorded) > 0) &&
           !MayBeLoose(own, recorded, type, described.format);
  };
  const Literal lower = decode(metrics->lower_bound);
  const Literal upper = decode(metrics->upper_bound);
  const expr::Bounds found = file.BoundsOf(field);
  if (!beyond(found.lower, lower, -1) && !beyond(found.upper, upper, 1)) return std::nullopt;
  const auto text = [&](const Literal& limit) { return format::LiteralToText(type, limit); };
  const expr::Bounds believed = expr::FileBounds(described, field.field_id, type);
  return WrongBounds{
      fmt::format("its manifest bounds {}{} by {} and {}, but its footer by {} and {}", prefix,
                  field.name, text(lower), text(upper), text(found.lower), text(found.upper)),
      beyond(found.lower, believed.lower, -1) || beyond(found.upper, believed.upper, 1)};
}

// What a file's unit and those of its row groups share. It selects no row, and counts the live
// ones.
class Examination final : public read::RowSelector {
 public:
  Examination(const Subject& subject, const DeleteFiles& files, ListedFile listed)
      : subject_(subject),
        files_(files),
        result_(std::make_shared<Examined>(Examined{std::move(listed)})) {}

  std::vector<read::WantedKeysPtr> WantKeys(const task::ScanTask& task) override {
    keys_ = read::WantedKeys::Of(task);
    return {keys_};
  }

  Result<Requested> Request(const task::ScanTask& task, read::DeleteLoader* loader) override {
    task_ = {task.context, task.file, {}, task.start, task.length, task.residual};
    ARROW_ASSIGN_OR_RAISE(pending_, loader->Request(task, keys_.get()));
    return Requested{
        std::exchange(pending_.works, {}),
        !subject_.deep_columns && task.deletes.OfKind(format::Content::kEqualityDeletes).empty()};
  }

  Result<read::Works> Settle(const read::FileReader& file) override {
    return pending_.Settle(&file);
  }

  Result<Needs> Prepare(const read::FileReader& file, int64_t size) override {
    result_->outcome = {
        .size = size, .rows = file.row_count(), .stated_rows = file.stated_row_count()};
    can_count_ = files_.AreSound(result_->listed.deletes, subject_.context());
    if (!can_count_) pending_ = {};
    deletes_ = pending_.Finish();

    // Planning every column, even where none is decoded, finds the files that a scan would refuse.
    const std::vector<format::Field>& all = task_.context->schema->fields();
    ARROW_ASSIGN_OR_RAISE(const auto plan, read::FilePlan::Make(file, task_, {all}, {}));
    FindWrongBounds(file, plan->projection.columns, "");

    // A sound footer in a file that is shorter than recorded: only its rows tell whether the size
    // is wrong or bytes are gone.
    decodes_all_ = subject_.deep_columns || size < task_.file->file_size;
    Needs needs{deletes_.KeyFields(), !deletes_.by_key.empty() && deletes_.needs_positions()};
    decodes_ = decodes_all_ || !deletes_.by_key.empty() || !file.row_count();
    if (decodes_all_ || !decodes_) {
      for (const format::Field& column : AllColumns()) needs.fields.push_back({column});
    }
    return needs;
  }

  bool RulesOut(read::RowSpan /*rows*/, runtime::Recorder& /*recorder*/) override {
    return !decodes_;
  }

  Result<read::Selection> Select(read::Window& window) override {
    for (size_t i = 0; decodes_all_ && i < AllColumns().size(); ++i) {
      ARROW_RETURN_NOT_OK(window.columns().Field(AllColumns()[i].id));
    }
    window.ApplyPositions(deletes_, window.keep);
    // Each table sees every row, since one that another delete takes too is still a match.
    for (const read::FileDeletes::ByKey& by_key : deletes_.by_key) {
      window.marks.assign(window.keep.size(), 1);
      ARROW_RETURN_NOT_OK(window.ApplyKeys({&by_key, 1}, window.marks));
      std::ranges::transform(window.keep, window.marks, window.keep.begin(), std::bit_and());
      if (!by_key.table || std::ranges::count(window.marks, 0) == 0) continue;
      ARROW_ASSIGN_OR_RAISE(const std::vector<read::ArrayPtr> keys, window.KeysOf(by_key));
      static_cast<DeleteWitness&>(*by_key.observer).OnApplied(keys, by_key.data_rank, window.marks);
    }
    const int64_t kept = std::ranges::count(window.keep, 1);
    rows_read_ += window.rows().count;
    rows_kept_ += kept;
    window.removed = {.otherwise = window.rows().count, .seconds = window.removed.seconds};
    return read::Selection::None(window.rows().count);
  }

  void SplitPartInto(size_t parts) {
    const std::lock_guard lock(mutex_);
    parts_left_ += parts - 1;
  }

  // The file's own unit, or one of its row groups or slices, has ended. The last gets the result.
  std::shared_ptr<void> EndPart(Outcome part) {
    const std::lock_guard lock(mutex_);
    Outcome& outcome = result_->outcome;
    if (!outcome.size) outcome.size = part.size;
    if (outcome.failure.ok()) {
      outcome.failure = std::move(part.failure);
      outcome.is_from_store = part.is_from_store;
    }
    if (--parts_left_ > 0) return nullptr;
    if (!outcome.rows) outcome.rows = rows_read_;
    if (can_count_ && IsSound(*task_.file, outcome, subject_.context())) {
      result_->live_rows = CountLive({0, outcome.rows.value_or(0)});
    }
    pending_ = {};
    deletes_ = {};
    return result_;
  }

 private:
  const std::vector<format::Field>& AllColumns() const {
    return subject_.deep_columns ? *subject_.deep_columns : task_.context->schema->fields();
  }

  // Of those leaves that only structs enclose.
  void FindWrongBounds(const read::FileReader& file, const std::vector<read::ColumnPlan>& fields,
                       const std::string& prefix) {
    for (const read::ColumnPlan& field : fields) {
      if (field.source == nullptr) continue;
      if (field.type->id == format::TypeId::kStruct) {
        FindWrongBounds(file, field.children, prefix + field.name + ".");
      } else if (plan::HasAgreedOrder(*field.type)) {
        std::optional<WrongBounds> wrong = CompareBounds(*task_.file, file, field, prefix);
        if (wrong) result_->wrong_bounds.push_back(*std::move(wrong));
      }
    }
  }

  int64_t CountLive(read::RowSpan rows) const {
    read::PositionSet deleted;
    for (const read::PendingDeletes::ByPosition& source : pending_.by_position) {
      const auto positions = pending_.PositionsIn(source);
      if (!positions || !positions->Overlaps(rows)) continue;
      files_.Find(*source.file).matched = true;
      deleted.Add(*positions);
    }
    return deletes_.by_key.empty() ? rows.count - deleted.CountIn(rows) : rows_kept_.load();
  }

  const Subject& subject_;
  const DeleteFiles& files_;
  const std::shared_ptr<Examined> result_;
  // Without its deletes.
  task::ScanTask task_;
  read::WantedKeysPtr keys_;
  read::PendingDeletes pending_;
  read::FileDeletes deletes_;
  bool can_count_ = false;
  bool decodes_ = false;
  bool decodes_all_ = false;
  std::atomic<int64_t> rows_read_ = 0;
  std::atomic<int64_t> rows_kept_ = 0;
  std::mutex mutex_;
  size_t parts_left_ = 1;
};

using ExaminationPtr = std::shared_ptr<Examination>;

stream::UnitPtr AsPartOf(ExaminationPtr examination, stream::UnitPtr unit) {
  return std::make_unique<Attempt>(std::move(unit),
                                   [examination = std::move(examination)](Outcome outcome) {
                                     return examination->EndPart(std::move(outcome));
                                   });
}

// Makes each of a file's row groups, and each of their slices, a part of its examination.
class ExaminedFile final : public stream::Unit {
 public:
  ExaminedFile(ExaminationPtr examination, stream::UnitPtr file)
      : examination_(std::move(examination)), file_(std::move(file)) {}

  Result<stream::Step> Advance(std::vector<io::ReadResult> fetched) override {
    ARROW_ASSIGN_OR_RAISE(stream::Step step, file_->Advance(std::move(fetched)));
    auto* children = std::get_if<stream::Children>(&step);
    if (children == nullptr) return step;
    if (children->units.empty()) return stream::Done{};
    examination_->SplitPartInto(children->units.size());
    for (stream::UnitPtr& part : children->units) {
      part = AsPartOf(examination_, std::make_unique<ExaminedFile>(examination_, std::move(part)));
    }
    return step;
  }
  const std::string& name() const override { return file_->name(); }

 private:
  const ExaminationPtr examination_;
  const stream::UnitPtr file_;
};

// Loads a task's deletes, and opens no data file.
class DeletesAlone final : public stream::Unit {
 public:
  DeletesAlone(read::DeleteLoader& loader, task::ScanTask task, read::WantedKeysPtr keys)
      : loader_(loader), task_(std::move(task)), keys_(std::move(keys)) {}

  Result<stream::Step> Advance(std::vector<io::ReadResult> /*fetched*/) override {
    if (!pending_) {
      ARROW_ASSIGN_OR_RAISE(pending_, loader_.Request(task_, keys_.get()));
    }
    if (pending_->works.empty())
      ARROW_RETURN_NOT_OK(pending_->Settle(nullptr).Value(&pending_->works));
    if (pending_->works.empty()) return stream::Done{};
    return stream::Wait{.shared = std::exchange(pending_->works, {})};
  }
  const std::string& name() const override { return task_.file->path; }

 private:
  read::DeleteLoader& loader_;
  const task::ScanTask task_;
  const read::WantedKeysPtr keys_;
  std::optional<read::PendingDeletes> pending_;
};

}  // namespace

Result<read::KeyedUnit> Examine(const Subject& subject, read::TaskUnits& units,
                                const DeleteFiles& deletes, ListedFile listed,
                                task::ScanContextPtr context) {
  task::ScanTask task{std::move(context), listed.file, deletes.WithoutFailed(listed.deletes)};
  if (!task.file) {
    const format::ContentFile& alone = *listed.deletes.front();
    task.file = std::make_shared<format::ContentFile>(
        format::ContentFile{.path = alone.referenced_data_file.value_or(alone.path)});
  }
  task.length = task.file->file_size;
  const bool has_data = listed.file != nullptr;
  // Nothing opens the file of a task that no row passes.
  task.residual = expr::Always(has_data);
  const auto examination = std::make_shared<Examination>(subject, deletes, std::move(listed));
  read::KeyedUnit keyed;
  if (has_data) {
    ARROW_ASSIGN_OR_RAISE(keyed, units.UnitFor(std::move(task), examination));
    keyed.unit = std::make_unique<ExaminedFile>(examination, std::move(keyed.unit));
  } else {
    keyed.keys = {read::WantedKeys::Of(task)};
    keyed.unit =
        std::make_unique<DeletesAlone>(units.deletes(), std::move(task), keyed.keys.front());
  }
  keyed.unit = AsPartOf(examination, std::move(keyed.unit));
  return keyed;
}

}  // namespace calve::check
