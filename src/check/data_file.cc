#include "check/data_file.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <mutex>

#include "format/metadata_columns.h"
#include "read/file_unit.h"
#include "read/row_group_unit.h"

namespace calve::check {
namespace {

// What a file's unit and those of its row groups share.
class Examination {
 public:
  Examination(const Subject& subject, ListedFile listed)
      : subject_(subject), result_(std::make_shared<Examined>(Examined{std::move(listed)})) {}

  const ListedFile& listed() const { return result_->listed; }

  std::vector<std::shared_ptr<stream::SharedWork>> StartLoading(LoadedDeletes& loader) {
    loading_ = loader.Request(listed().file.get(), listed().deletes);
    return std::exchange(loading_.works, {});
  }

  // Once they are loaded. Gives the columns that tell which rows they delete.
  std::vector<format::Field> TakeDeletes() {
    can_count_ = std::ranges::all_of(listed().deletes, [&](const DeleteFile* one) {
      const std::optional<Outcome> outcome = one->outcome();
      return outcome && IsSound(*one->file, *outcome, subject_.context());
    });
    if (!can_count_) loading_ = {};
    for (const auto& [deletes, set] : loading_.by_position) {
      if (const read::PositionSet* positions = PositionsIn(*set)) positions_.Add(*positions);
    }
    std::vector<format::Field> columns;
    for (const Loading::ByKey& by_key : loading_.by_key) {
      for (const read::FieldPath& part : by_key.fields) columns.push_back(part.column);
    }
    needs_positions_ = !columns.empty() && positions_.size() > 0;
    if (needs_positions_) {
      columns.push_back({format::kPosColumnId, "_pos", format::Primitive(format::TypeId::kLong)});
    }
    return columns;
  }

  bool needs_positions() const { return needs_positions_; }

  // `rows` is the footer's count, where there is one.
  void Opened(int64_t size, std::optional<int64_t> rows, size_t row_groups) {
    result_->outcome.size = size;
    result_->outcome.rows = rows;
    parts_left_ = std::max<size_t>(row_groups, 1);
  }

  // A batch starts with the columns of `TakeDeletes`. Thread-safe.
  Status Count(const arrow::RecordBatch& batch) {
    rows_read_ += batch.num_rows();
    if (loading_.by_key.empty()) return Status::OK();
    std::vector<uint8_t> keep(batch.num_rows(), 1);
    int column = 0;
    for (const Loading::ByKey& by_key : loading_.by_key) {
      KeyMatcher::Keys keys;
      for (const read::FieldPath& part : by_key.fields) {
        ARROW_ASSIGN_OR_RAISE(keys.emplace_back(),
                              read::Flatten(batch.column_data(column++), part.depth));
      }
      by_key.set->keys.Apply(keys, by_key.data_sequence_number, keep);
    }
    if (needs_positions_) positions_.Apply(*batch.column_data(column)->GetValues<int64_t>(1), keep);
    rows_kept_ += std::ranges::count(keep, 1);
    return Status::OK();
  }

  // The file's own unit, or one of its row groups, has ended. The last gets the result.
  // Thread-safe.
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
    if (can_count_ && IsSound(*listed().file, outcome, subject_.context())) {
      result_->live_rows = CountLive({0, outcome.rows.value_or(0)});
    }
    loading_ = {};
    return result_;
  }

 private:
  const read::PositionSet* PositionsIn(const LoadedSet& set) const {
    const auto found = set.positions.find(listed().file->path);
    return found == set.positions.end() ? nullptr : &found->second;
  }

  int64_t CountLive(read::RowSpan rows) const {
    for (const auto& [deletes, set] : loading_.by_position) {
      const read::PositionSet* positions = PositionsIn(*set);
      if (positions != nullptr && positions->Overlaps(rows)) deletes->matched = true;
    }
    return loading_.by_key.empty() ? rows.count - positions_.CountIn(rows) : rows_kept_.load();
  }

  const Subject& subject_;
  const std::shared_ptr<Examined> result_;
  Loading loading_;
  bool can_count_ = false;
  bool needs_positions_ = false;
  // Of all its deletes together.
  read::PositionSet positions_;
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

// Keeps a row group's batches to itself.
class CountingUnit final : public stream::Unit {
 public:
  CountingUnit(ExaminationPtr examination, stream::UnitPtr group)
      : examination_(std::move(examination)), group_(std::move(group)) {}

  Result<stream::Step> Advance(std::vector<io::ReadResult> fetched) override {
    ARROW_ASSIGN_OR_RAISE(stream::Step step, group_->Advance(std::move(fetched)));
    const auto* item = std::get_if<stream::Item>(&step);
    if (item == nullptr) return step;
    ARROW_RETURN_NOT_OK(
        examination_->Count(*static_cast<const arrow::RecordBatch*>(item->value.get())));
    return stream::Ready{};
  }
  const std::string& name() const override { return group_->name(); }

 private:
  const ExaminationPtr examination_;
  const stream::UnitPtr group_;
};

class DataFileUnit final : public stream::Unit {
 public:
  DataFileUnit(const Subject& subject, LoadedDeletes& loader, ExaminationPtr examination)
      : subject_(subject),
        loader_(loader),
        examination_(std::move(examination)),
        file_(examination_->listed().file) {}

  Result<stream::Step> Advance(std::vector<io::ReadResult> fetched) override {
    if (!bytes_) return Start();
    if (!file_) return stream::Done{};
    bytes_->Add(std::move(fetched));
    ARROW_ASSIGN_OR_RAISE(std::optional<stream::Wait> wait, reader_->Open(*bytes_));
    if (wait) return std::move(*wait);
    return YieldRowGroups(*bytes_);
  }

  const std::string& name() const override {
    return file_ ? file_->path : examination_->listed().deletes.front()->file->path;
  }

 private:
  // The deletes load beside the footer, and whether or not that comes.
  Result<stream::Step> Start() {
    const stream::Execution& execution = subject_.execution;
    io::AccessHints hints = execution.store->Hints(name());
    if (std::ranges::none_of(examination_->listed().deletes, [](const DeleteFile* one) {
          return one->file->content == format::Content::kEqualityDeletes;
        })) {
      hints.whole_file = 0;
    }
    bytes_.emplace(name(), file_ ? file_->file_size : 0, hints);
    std::optional<stream::Wait> first;
    if (file_) {
      ARROW_ASSIGN_OR_RAISE(reader_, read::MakeFileReader(file_->format, execution));
      ARROW_ASSIGN_OR_RAISE(first, reader_->Open(*bytes_));
      execution.recorder->Add(&Metrics::files);
    }
    stream::Wait wait = std::move(first).value_or(stream::Wait());
    wait.shared = examination_->StartLoading(loader_);
    return wait;
  }

  Result<stream::Step> YieldRowGroups(const stream::FileBytes& bytes) {
    const std::optional<int64_t> rows = reader_->row_count();
    std::vector<format::Field> columns = examination_->TakeDeletes();
    const task::ScanTask task = MakeTask();
    const std::vector<format::Field>& all = subject_.context().schema->fields();
    // A sound footer in a file that is shorter than recorded: only its rows tell whether the size
    // is wrong or bytes are gone.
    const bool is_suspect = bytes.size() < file_->file_size;
    const bool decodes = !columns.empty() || !rows || is_suspect;
    // Planning every column, even where none is decoded, finds the files that a scan would refuse.
    if (is_suspect || !decodes) {
      columns.insert(columns.end(), all.begin(), all.end());
    } else {
      ARROW_RETURN_NOT_OK(read::FilePlan::Make(reader_->schema(), task, {all}, {}));
    }
    const stream::Execution& execution = subject_.execution;
    auto open = std::make_shared<read::OpenFile>(read::OpenFile{
        execution, read::LimitsFor(execution, ReadOptions().batch_size),
        std::make_shared<read::Narrowing>(), task,
        decodes ? read::StorageColumns(std::move(columns))
                : std::make_shared<read::OutputColumns>(read::OutputColumns{std::move(columns)}),
        std::move(reader_)});
    ARROW_ASSIGN_OR_RAISE(open->plan,
                          read::FilePlan::Make(open->reader->schema(), task, *open->output, {}));
    ARROW_ASSIGN_OR_RAISE(auto groups, open->reader->RowGroups(task, open->plan->projection));
    if (!decodes) groups.clear();
    examination_->Opened(bytes.size(), rows, groups.size());
    if (groups.empty()) return stream::Done{};

    stream::Children children;
    for (std::unique_ptr<read::RowGroupReader>& group : groups) {
      children.units.push_back(AsPartOf(
          examination_,
          std::make_unique<CountingUnit>(
              examination_, read::MakeRowGroupUnit(open, bytes, std::move(group), expr::True()))));
    }
    return children;
  }

  task::ScanTask MakeTask() const {
    task::ScanTask task{subject_.untrusting, file_, {}, 0, file_->file_size, expr::True()};
    // They are not applied from here, but they make an Avro file number its rows from its start.
    if (examination_->needs_positions()) {
      for (const DeleteFile* one : examination_->listed().deletes)
        task.deletes.push_back(one->file);
    }
    return task;
  }

  const Subject& subject_;
  LoadedDeletes& loader_;
  const ExaminationPtr examination_;
  const format::ContentFilePtr file_;
  std::optional<stream::FileBytes> bytes_;
  std::unique_ptr<read::FileReader> reader_;
};

}  // namespace

stream::UnitPtr Examine(const Subject& subject, LoadedDeletes& loader, ListedFile listed) {
  const auto examination = std::make_shared<Examination>(subject, std::move(listed));
  return AsPartOf(examination, std::make_unique<DataFileUnit>(subject, loader, examination));
}

}  // namespace calve::check
