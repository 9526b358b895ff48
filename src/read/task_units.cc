#include "read/task_units.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>

#include "read/columns/arrow_types.h"
#include "read/file_unit.h"

namespace calve::read {
namespace {

constexpr int64_t kMaxBatchBytes = 8 << 20;
constexpr int64_t kMinBatchBytes = 64 << 10;
// So that the batches which are waiting or being decoded fit the budget together.
constexpr int64_t kBatchesPerBudget = 32;

Result<std::shared_ptr<OutputColumns>> OutputOf(const task::ScanContext& context) {
  auto output = std::make_shared<OutputColumns>();
  ARROW_ASSIGN_OR_RAISE(output->fields, context.readable_schema->Select(context.projection));
  output->schema = ToArrowSchema(output->fields);
  return output;
}

// Rows without columns, from a file that is never opened.
class CountUnit final : public stream::Unit {
 public:
  CountUnit(format::ContentFilePtr file, std::shared_ptr<arrow::Schema> schema)
      : file_(std::move(file)), schema_(std::move(schema)) {}

  Result<stream::Step> Advance(std::vector<io::ReadResult> /*fetched*/) override {
    const int64_t rows = file_->record_count;
    if (++steps_ > 2) return stream::Done{};
    if (steps_ == 1) return stream::Ready{};
    return stream::Item{arrow::RecordBatch::Make(schema_, rows, std::vector<ArrayPtr>()), rows, 0};
  }
  const std::string& name() const override { return file_->path; }

 private:
  format::ContentFilePtr file_;
  std::shared_ptr<arrow::Schema> schema_;
  int steps_ = 0;
};

}  // namespace

Result<std::shared_ptr<arrow::Schema>> OutputSchema(const task::ScanContext& context) {
  ARROW_ASSIGN_OR_RAISE(const auto output, OutputOf(context));
  return output->schema;
}

int64_t BatchBytes(int64_t memory_limit) {
  return std::clamp(memory_limit / kBatchesPerBudget, kMinBatchBytes, kMaxBatchBytes);
}

Result<TaskUnits> TaskUnits::Make(const stream::Execution& execution,
                                  const task::ScanContextPtr& context, const ReadOptions& options,
                                  bool keeps_order, DeleteHooks hooks) {
  TaskUnits units;
  units.context_ = context;
  ARROW_ASSIGN_OR_RAISE(auto output, OutputOf(*context));
  output->compact = options.compact_arrays;
  units.schema_ = output->schema;
  units.output_ = std::move(output);
  BatchLimits limits = LimitsFor(execution, options.batch_size);
  limits.slice_rows = options.slice_rows;
  units.settings_ = std::make_shared<ReadSettings>(
      execution, limits,
      std::make_unique<DeleteLoader>(execution,
                                     DeleteFileOpener(execution, std::move(hooks.on_open)),
                                     std::move(hooks.observe), options));
  units.queue_ = std::make_unique<KeyQueue>(units.deletes().resources(), keeps_order);
  return units;
}

void TaskUnits::Narrow(expr::ExprPtr filter) const { settings_->narrowing.Set(std::move(filter)); }

Status TaskUnits::UseContextOf(const task::ScanTask& task) {
  if (task.context != context_) {
    ARROW_ASSIGN_OR_RAISE(const auto other, OutputOf(*task.context));
    if (!other->schema->Equals(*schema())) {
      return Status::Invalid(task.file->path,
                             ": its task has other columns than the first task, "
                             "and one run gives one schema; run such tasks apart");
    }
    context_ = task.context;
    output_ = std::make_shared<OutputColumns>(
        OutputColumns{other->fields, schema(), {}, output_->compact});
  }
  return Status::OK();
}

bool TaskUnits::TakesRecordedCount(const task::ScanTask& task) const {
  return output_->fields.empty() && task.context->prune && task.recorded_rows() &&
         !settings_->has_seen_miscount;
}

Result<KeyedUnit> TaskUnits::UnitFor(task::ScanTask task, std::shared_ptr<RowSelector> selector) {
  ARROW_RETURN_NOT_OK(UseContextOf(task));
  if (!selector && TakesRecordedCount(task)) {
    return KeyedUnit{std::make_unique<CountUnit>(std::move(task.file), schema())};
  }
  if (!selector && !task.deletes.empty()) selector = SelectLiveRows();
  KeyedUnit keyed;
  if (selector) keyed.keys = selector->WantKeys(task);
  keyed.unit = MakeFileUnit(settings_, std::move(task), output_, std::move(selector));
  return keyed;
}

}  // namespace calve::read
