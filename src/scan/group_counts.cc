#include <arrow/array/util.h>
#include <arrow/scalar.h>

#include <map>

#include "base/periods.h"
#include "base/source_reader.h"
#include "calve/aggregate.h"
#include "expr/time_zone.h"
#include "format/time_units.h"
#include "scan/passes.h"

namespace calve {
namespace scan {
namespace {

// Finds the one group of a file's rows, where its manifest tells. For one thread.
class GroupFinder {
 public:
  struct Group {
    /// Equal for the files of one group.
    std::string id;
    std::vector<format::Literal> keys;
  };

  GroupFinder(std::vector<Measured> columns, GroupOptions options)
      : columns_(std::move(columns)), options_(std::move(options)) {}

  std::optional<Group> GroupOf(const task::ScanTask& task) const {
    if (!task.recorded_rows()) return std::nullopt;
    Group group;
    for (size_t i = 0; i < columns_.size(); ++i) {
      const format::Type& type = *columns_[i].term.type;
      expr::Bounds bounds = BoundsIn(task, columns_[i]);
      if (bounds.may_have_null == bounds.may_have_value ||
          (type.is_floating() && bounds.may_have_nan)) {
        return std::nullopt;
      }
      std::optional<format::Literal> shared = format::Literal();
      if (bounds.may_have_value) shared = SharedBy(bounds, type, options_.keys[i].period);
      if (!shared) return std::nullopt;
      shared->AppendKey(group.id);
      group.keys.push_back(shared->is_null() ? *shared : std::move(bounds.lower));
    }
    return group;
  }

 private:
  // The one value within the bounds, or the start of their one period.
  std::optional<format::Literal> SharedBy(const expr::Bounds& bounds, const format::Type& type,
                                          std::optional<Period> period) const {
    if (bounds.lower.is_null() || bounds.upper.is_null() || bounds.lower.is_nan()) return {};
    // Writers bound -0.0 by 0.0, and a function of the key can tell them apart.
    if (bounds.lower.is_real() && bounds.lower.real() == 0) return {};
    if (!period) return bounds.lower == bounds.upper ? std::optional(bounds.lower) : std::nullopt;
    const auto seconds = [&](const format::Literal& time) {
      return type.is_timestamp() ? format::FloorDiv(time.integer(), format::UnitsPerSecond(type))
                                 : time.integer() * format::kSecondsPerDay;
    };
    const int64_t first = seconds(bounds.lower);
    const int64_t last = seconds(bounds.upper);
    if (first > last || first < -kFarthestSecond || last > kFarthestSecond) return {};
    const UtcOffset utc;
    const UtcOffset& zone = type.is_zoned() ? options_.utc_offset : utc;
    const int64_t offset = zone ? zone(first) : 0;
    const Readings readings = PeriodAround(*period, first + offset);
    if (first < OnsetOf(readings.start, zone).gap_end ||
        last >= OnsetOf(readings.end, zone).first) {
      return {};
    }
    if (*period < Period::kHour) return format::Literal::Integer(readings.start);
    // An hour that a change of clocks repeats is two periods.
    if (zone && zone(last) != offset) return {};
    return format::Literal::Integer(readings.start - offset);
  }

  const std::vector<Measured> columns_;
  const GroupOptions options_;
};

// Gives the rows of the files that must be opened, and then a row for each group of the others.
class GroupCounts final : public BatchSource {
 public:
  GroupCounts(std::unique_ptr<Passes> passes, GroupOptions options)
      : finder_(passes->columns(), std::move(options)), passes_(std::move(passes)) {
    arrow::FieldVector fields;
    for (const Measured& column : passes_->columns()) fields.push_back(column.field);
    fields.push_back(arrow::field("count", arrow::int64(), /*nullable=*/false));
    schema_ = arrow::schema(std::move(fields));
  }

  const std::shared_ptr<arrow::Schema>& schema() const { return schema_; }

  Status Start() {
    Passes::Choice choice;
    if (passes_->may_skip()) choice.reads = [this](const auto& task) { return !Tally(task); };
    return passes_->Plan(std::move(choice)).Value(&opened_);
  }

  Result<std::shared_ptr<arrow::RecordBatch>> Next(int64_t& number) override {
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::RecordBatch> batch, NextOf(*opened_.reader));
    if (!batch) {
      ARROW_ASSIGN_OR_RAISE(batch, *opened_.has_miscount ? NextRecounted() : NextTallied());
    }
    if (batch) number = batches_++;
    return batch;
  }

  bool serves_many() const override { return true; }
  void Cancel() override { passes_->Cancel(); }
  Metrics metrics() const override { return passes_->metrics(); }

 private:
  struct Tallied {
    std::vector<format::Literal> keys;
    int64_t rows = 0;
  };

  bool Tally(const task::ScanTask& task) {
    std::optional<GroupFinder::Group> group = finder_.GroupOf(task);
    if (!group) return false;
    Tallied& tallied = tallies_[group->id];
    tallied.keys = std::move(group->keys);
    overflow_ &= AddRows(total_, task.file->record_count);
    if (overflow_.ok()) tallied.rows += task.file->record_count;
    return true;
  }

  Result<std::shared_ptr<arrow::RecordBatch>> NextOf(Reader& reader) {
    ARROW_ASSIGN_OR_RAISE(const auto batch, reader.Next());
    if (!batch) return nullptr;
    arrow::ArrayVector columns;
    arrow::FieldVector fields = schema_->fields();
    for (const Measured& column : passes_->columns()) {
      ARROW_ASSIGN_OR_RAISE(const auto values, column.path.GetFlattened(*batch));
      // It may be compact.
      fields[columns.size()] = column.field->WithType(values->type());
      columns.push_back(values);
    }
    ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), Ones(batch->num_rows()));
    return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), batch->num_rows(),
                                    std::move(columns));
  }

  Result<std::shared_ptr<arrow::Array>> Ones(int64_t rows) {
    const std::scoped_lock lock(mutex_);
    if (!ones_ || ones_->length() < rows) {
      ARROW_ASSIGN_OR_RAISE(ones_, arrow::MakeArrayFromScalar(arrow::Int64Scalar(1), rows));
    }
    return ones_->Slice(0, rows);
  }

  Result<std::shared_ptr<arrow::RecordBatch>> NextTallied() {
    const std::scoped_lock lock(mutex_);
    ARROW_RETURN_NOT_OK(overflow_);
    if (tallies_.empty()) return nullptr;
    Tallied group = std::move(tallies_.extract(tallies_.begin()).mapped());
    arrow::ArrayVector row;
    for (size_t i = 0; i < group.keys.size(); ++i) {
      ARROW_ASSIGN_OR_RAISE(row.emplace_back(),
                            passes_->columns()[i].ArrayOf(std::move(group.keys[i])));
    }
    ARROW_ASSIGN_OR_RAISE(row.emplace_back(),
                          arrow::MakeArrayFromScalar(arrow::Int64Scalar(group.rows), 1));
    return arrow::RecordBatch::Make(schema_, 1, std::move(row));
  }

  // One miscounted file discredits the counts of all.
  Result<std::shared_ptr<arrow::RecordBatch>> NextRecounted() {
    std::unique_lock lock(mutex_);
    if (tallies_.empty()) return nullptr;
    if (!recounted_.reader) {
      const auto was_tallied = [this](const auto& task) {
        return finder_.GroupOf(task).has_value();
      };
      ARROW_ASSIGN_OR_RAISE(recounted_, passes_->Plan({was_tallied}));
    }
    lock.unlock();
    return NextOf(*recounted_.reader);
  }

  std::shared_ptr<arrow::Schema> schema_;
  const GroupFinder finder_;
  std::atomic<int64_t> batches_ = 0;
  // Guards `ones_`, `recounted_` and, once the planning thread has left them, the tallies.
  std::mutex mutex_;
  std::shared_ptr<arrow::Array> ones_;
  std::map<std::string, Tallied> tallies_;
  int64_t total_ = 0;
  Status overflow_;
  // Last, since their threads use the others.
  const std::unique_ptr<Passes> passes_;
  Passes::Pass opened_;
  Passes::Pass recounted_;
};

}  // namespace
}  // namespace scan

Result<std::shared_ptr<Reader>> CountGroups(const Scan& scan, const GroupOptions& options,
                                            const ReadOptions& read) {
  return Guarded([&]() -> Result<std::shared_ptr<Reader>> {
    if (options.keys.empty()) return Aggregate(scan, {}, read);
    std::vector<std::string> names;
    names.reserve(options.keys.size());
    for (const GroupKey& key : options.keys) names.push_back(key.column);
    ARROW_ASSIGN_OR_RAISE(auto passes, scan::Passes::Make(scan.state(), names, read));
    for (size_t i = 0; i < names.size(); ++i) {
      const format::Type& type = *passes->columns()[i].term.type;
      if (options.keys[i].period && !type.is_timestamp() && type.id != format::TypeId::kDate) {
        return Status::Invalid(names[i], " is of type ", type.ToString(), ", which has no periods");
      }
    }
    GroupOptions zoned = options;
    if (!zoned.utc_offset) {
      ARROW_ASSIGN_OR_RAISE(const expr::TimeZone zone, expr::TimeZone::Make(options.timezone));
      zoned.utc_offset = zone.Offsets();
    }
    auto counts = std::make_shared<scan::GroupCounts>(std::move(passes), std::move(zoned));
    ARROW_RETURN_NOT_OK(counts->Start());
    return std::make_shared<SourceReader>(counts->schema(), counts);
  });
}

}  // namespace calve
