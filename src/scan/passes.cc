#include "scan/passes.h"

#include <arrow/array/util.h>

#include <algorithm>

#include "expr/column_name.h"
#include "plan/file_facts.h"
#include "read/columns/arrow_types.h"
#include "read/columns/constant_column.h"
#include "read/columns/field_path.h"
#include "scan/task_reader.h"

namespace calve::scan {
namespace {

class ChosenTasks final : public task::TaskSource {
 public:
  /// `planned` may be null.
  ChosenTasks(std::unique_ptr<task::TaskSource> planned, Passes::Choice choice)
      : planned_(std::move(planned)), choice_(std::move(choice)) {}

  Result<std::vector<task::ScanTask>> Next() override {
    while (planned_) {
      ARROW_ASSIGN_OR_RAISE(std::vector<task::ScanTask> tasks, planned_->Next());
      if (tasks.empty()) break;
      std::erase_if(tasks, std::not_fn(std::ref(choice_.reads)));
      if (!tasks.empty()) return tasks;
    }
    if (!choice_.also) return std::vector<task::ScanTask>();
    return std::exchange(choice_.also, nullptr)();
  }

  void Cancel() override {
    if (planned_) planned_->Cancel();
  }

 private:
  const std::unique_ptr<task::TaskSource> planned_;
  Passes::Choice choice_;
};

Result<Measured> FindMeasured(const std::string& name, expr::ColumnNames& names) {
  using enum format::TypeId;
  ARROW_ASSIGN_OR_RAISE(const format::Field* field, names.Resolve(name));
  ARROW_RETURN_NOT_OK(read::FieldPath::Find(names.schema(), field->id));
  if (field->type->id >= kVariant) {
    return Status::Invalid(name, " is of type ", field->type->ToString(),
                           ", whose values cannot be compared");
  }
  return Measured{{field->id, field->type},
                  read::ToArrowField(*field)->WithName(name)->WithNullable(true)};
}

arrow::FieldPath PathAmong(const std::vector<format::Field>& columns,
                           const std::vector<const format::Field*>& levels) {
  std::vector<int> places;
  const std::vector<format::Field>* fields = &columns;
  for (const format::Field* level : levels) {
    const auto found = std::ranges::find(*fields, level->id, &format::Field::id);
    places.push_back(static_cast<int>(found - fields->begin()));
    fields = &found->type->fields;
  }
  return {std::move(places)};
}

}  // namespace

Result<std::shared_ptr<arrow::Array>> Measured::ArrayOf(format::Literal value) const {
  ARROW_ASSIGN_OR_RAISE(const auto stored,
                        read::ConstantColumn(term.type, std::move(value)).Get(1));
  const auto typed = stored->Copy();
  typed->type = field->type();
  return arrow::MakeArray(typed);
}

Result<std::unique_ptr<Passes>> Passes::Make(const ScanState& scan,
                                             const std::vector<std::string>& names,
                                             const ReadOptions& options) {
  ARROW_RETURN_NOT_OK(CheckReadOptions(options));
  auto passes = std::make_unique<Passes>();
  auto context = std::make_shared<task::ScanContext>(*scan.request.context);
  const format::Schema& schema = *context->readable_schema;
  std::vector<int32_t>& ids = context->projection;
  ids.clear();
  expr::ColumnNames known(schema);
  for (const std::string& name : names) {
    ARROW_ASSIGN_OR_RAISE(passes->columns_.emplace_back(), FindMeasured(name, known));
    const int32_t id = passes->columns_.back().term.field_id;
    if (std::ranges::find(ids, id) == ids.end()) ids.push_back(id);
  }
  ARROW_ASSIGN_OR_RAISE(const std::vector<format::Field> selected, schema.Select(ids));
  for (Measured& column : passes->columns_) {
    column.path = PathAmong(selected, schema.PathTo(column.term.field_id));
  }
  passes->table_ = scan.table;
  passes->options_ = options;
  passes->options_.ordered = context->limit.has_value();
  passes->request_ = scan.request;
  passes->request_.metrics_to_keep = ids;
  passes->request_.context = std::move(context);
  if (options.threads > 0) passes->request_.threads = options.threads;
  return passes;
}

Result<Passes::Pass> Passes::Plan(Choice choice) {
  const stream::Execution execution = table_->NewExecution();
  std::unique_ptr<task::TaskSource> source = plan::PlanToRead(request_, execution);
  if (choice.reads) source = std::make_unique<ChosenTasks>(std::move(source), std::move(choice));
  return Start(execution, std::move(source));
}

Result<Passes::Pass> Passes::Read(std::vector<task::ScanTask> tasks) {
  const stream::Execution execution = table_->NewExecution();
  execution.recorder->Update([](Metrics& metrics) { metrics.planning_finished = true; });
  Choice all{.also = [tasks = std::move(tasks)]() mutable { return std::move(tasks); }};
  return Start(execution, std::make_unique<ChosenTasks>(nullptr, std::move(all)));
}

Result<Passes::Pass> Passes::Start(stream::Execution execution,
                                   std::unique_ptr<task::TaskSource> source) {
  Pass pass;
  ARROW_ASSIGN_OR_RAISE(pass.reader, ReadTasks(std::move(execution), request_.context,
                                               std::move(source), options_, &pass.has_miscount));
  const std::scoped_lock lock(mutex_);
  if (is_cancelled_) pass.reader->Cancel();
  readers_.push_back(pass.reader);
  return pass;
}

void Passes::Cancel() {
  const std::scoped_lock lock(mutex_);
  is_cancelled_ = true;
  for (const auto& reader : readers_) reader->Cancel();
}

Metrics Passes::metrics() const {
  const std::scoped_lock lock(mutex_);
  Metrics sum{.snapshot_id = request_.context->snapshot_id, .planning_finished = !readers_.empty()};
  int64_t peak_memory = 0;
  for (const auto& reader : readers_) {
    const Metrics one = reader->metrics();
    sum.Add(one);
    peak_memory = std::max(peak_memory, one.peak_memory);
  }
  sum.peak_memory = peak_memory;
  return sum;
}

expr::Bounds BoundsIn(const task::ScanTask& task, const Measured& column) {
  return plan::KnownBounds(*task.file, task.context->specs, column.term);
}

Status AddRows(int64_t& sum, int64_t rows) {
  if (!__builtin_add_overflow(sum, rows, &sum)) return Status::OK();
  return Status::Invalid(
      "the manifests record more rows than a count can hold; to count those in the files, "
      "set read.record-counts=footer");
}

}  // namespace calve::scan
