#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/scalar.h>

#include <unordered_map>

#include "calve/plan.h"
#include "read/columns/constant_column.h"
#include "read/task_units.h"
#include "scan/worker.h"
#include "task/task_json.h"

namespace calve {
namespace {

// A bound that was cut short may be no value of its type, and is then left out.
Result<Estimate<std::shared_ptr<arrow::Scalar>>> ToScalar(const format::TypePtr& type,
                                                          const Estimate<format::Literal>& limit) {
  Estimate<std::shared_ptr<arrow::Scalar>> scalar;
  if (limit.precision == Precision::kAbsent) return scalar;
  if (type->id == format::TypeId::kFixed && std::ssize(limit.value.bytes()) != type->length)
    return scalar;
  ARROW_ASSIGN_OR_RAISE(const auto data, read::ConstantColumn(type, limit.value).Get(1));
  const std::shared_ptr<arrow::Array> array = arrow::MakeArray(data);
  if (!array->ValidateFull().ok()) return scalar;
  ARROW_ASSIGN_OR_RAISE(scalar.value, array->GetScalar(0));
  scalar.precision = limit.precision;
  return scalar;
}

}  // namespace

Result<Shard> Shard::FromJson(std::string_view json) {
  return Guarded([&]() -> Result<Shard> {
    ARROW_ASSIGN_OR_RAISE(const JsonDocument document, JsonDocument::Parse(json));
    ARROW_ASSIGN_OR_RAISE(task::Shard shard, task::ShardFromJson(document.root()));
    return Shard(std::make_shared<const task::Shard>(std::move(shard)));
  });
}

std::string Shard::ToJson() const { return task::ShardToJson(*state_); }
int Shard::index() const { return state_->index; }
int Shard::count() const { return state_->count; }
bool Shard::is_lazy() const { return state_->lazy.has_value(); }

std::vector<FileGroup> Shard::groups() const {
  std::vector<FileGroup> groups;
  for (const std::vector<task::ScanTask>& tasks : state_->groups) {
    FileGroup& group = groups.emplace_back();
    for (const task::ScanTask& task : tasks)
      group.emplace_back(std::shared_ptr<const task::ScanTask>(state_, &task));
  }
  return groups;
}

std::vector<std::string> Shard::manifest_uris() const {
  std::vector<std::string> uris;
  if (const auto& share = state_->lazy) {
    for (const format::ManifestFile& manifest : share->manifests) {
      if (!manifest.holds_deletes) uris.push_back(manifest.path);
    }
  }
  return uris;
}

Result<std::shared_ptr<arrow::Schema>> Shard::schema() const {
  return read::OutputSchema(*state_->context);
}

Result<Statistics> Shard::statistics() const {
  const task::Statistics& measured = state_->statistics;
  std::unordered_map<int32_t, const task::ColumnStatistics*> by_id;
  for (const task::ColumnStatistics& column : measured.columns) by_id[column.field_id] = &column;

  Statistics statistics{measured.rows, measured.bytes, {}};
  const task::ScanContext& context = *state_->context;
  ARROW_ASSIGN_OR_RAISE(const auto fields, context.readable_schema->Select(context.projection));
  for (const format::Field& field : fields) {
    ColumnStatistics& column = statistics.columns.emplace_back();
    column.name = field.name;
    const auto known = by_id.find(field.id);
    if (known == by_id.end()) continue;
    column.null_count = known->second->null_count;
    ARROW_ASSIGN_OR_RAISE(column.min, ToScalar(field.type, known->second->min));
    ARROW_ASSIGN_OR_RAISE(column.max, ToScalar(field.type, known->second->max));
  }
  return statistics;
}

Result<std::shared_ptr<Reader>> Shard::Run(const Runtime& runtime,
                                           const RunOptions& options) const {
  return Guarded([&] { return scan::RunShards(runtime, *state_, nullptr, options); });
}

Result<std::shared_ptr<Reader>> Shard::RunGroup(const Runtime& runtime, size_t group,
                                                const RunOptions& options) const {
  return Guarded([&]() -> Result<std::shared_ptr<Reader>> {
    if (group >= state_->groups.size()) {
      return Status::Invalid("the shard has ", state_->groups.size(),
                             " file groups, and so no group ", group);
    }
    task::Shard part;
    part.context = state_->context;
    part.groups.push_back(state_->groups[group]);
    return scan::RunShards(runtime, std::move(part), nullptr, options);
  });
}

}  // namespace calve
