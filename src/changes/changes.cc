#include <arrow/type.h>
#include <arrow/util/string.h>

#include <tuple>

#include "base/text.h"
#include "calve/changes.h"
#include "changes/state.h"
#include "expr/parse.h"
#include "read/columns/field_path.h"
#include "scan/state.h"
#include "scan/task_reader.h"

namespace calve {
namespace {

// One of the two snapshots.
struct End {
  plan::SnapshotChoice choice;
  bool is_branch = false;
};

Result<End> FindEnd(const format::TableMetadata& table, const SnapshotName& name) {
  ScanOptions options;
  End end;
  if (const auto* text = std::get_if<std::string>(&name)) {
    const auto ref = table.refs.find(*text);
    const std::optional<int64_t> id = ParseNumber<int64_t>(*text);
    if (id && (table.FindSnapshot(*id) != nullptr || ref == table.refs.end())) {
      options.snapshot_id = id;
    } else {
      options.ref = *text;
      end.is_branch = ref == table.refs.end() || !ref->second.is_tag;
    }
  } else {
    options.snapshot_id = std::get<int64_t>(name);
  }
  ARROW_ASSIGN_OR_RAISE(end.choice, plan::ChooseSnapshot(table, options));
  return end;
}

// A branch is read by the current schema, which is the latest of all.
format::SchemaPtr LaterSchema(const End& from, const End& to) {
  if (from.is_branch || to.is_branch) return (to.is_branch ? to : from).choice.schema;
  const auto age = [](const End& end) {
    return std::tuple(end.choice.snapshot->sequence_number, end.choice.snapshot->timestamp_ms);
  };
  return (age(from) > age(to) ? from : to).choice.schema;
}

Result<std::vector<int32_t>> KeyIds(const std::vector<std::string>& names,
                                    const format::Schema& schema) {
  std::vector<int32_t> ids;
  for (const std::string& name : names) {
    ARROW_ASSIGN_OR_RAISE(const format::Field* field, expr::ResolveColumn(name, schema));
    ARROW_RETURN_NOT_OK(read::FieldPath::Find(schema, field->id));
    ids.push_back(field->id);
  }
  return ids;
}

Status CheckChangeColumn(const arrow::Schema& schema) {
  const std::string& name = schema.fields().back()->name();
  if (name.empty()) return Status::Invalid("the name of the change column is empty");
  for (int i = 0; i + 1 < schema.num_fields(); ++i) {
    if (!arrow::internal::AsciiEqualsCaseInsensitive(schema.field(i)->name(), name)) continue;
    return Status::Invalid("the table has a column ", schema.field(i)->name(),
                           " of its own; leave it out, or give the column that marks the changes "
                           "another name with the option change_column");
  }
  return Status::OK();
}

Result<changes::ChangesState> Bind(const Table& table, const ChangesOptions& options) {
  if (!options.from) return Status::Invalid("changes need a snapshot to start from");
  const scan::TableState& opened = table.state();
  const format::TableMetadata& metadata = *opened.loaded.metadata;
  ARROW_ASSIGN_OR_RAISE(End from, FindEnd(metadata, *options.from));
  ARROW_ASSIGN_OR_RAISE(End to, FindEnd(metadata, options.to.value_or(std::string("main"))));
  from.choice.schema = to.choice.schema = LaterSchema(from, to);

  ScanOptions scan;
  scan.columns = options.columns;
  scan.filter = options.filter;
  scan.timezone = options.timezone;
  scan.prune = options.prune;
  ARROW_ASSIGN_OR_RAISE(const auto chosen, scan::MakeContext(opened, to.choice, scan));
  const format::Schema& schema = *chosen->readable_schema;
  ARROW_ASSIGN_OR_RAISE(const expr::ExprPtr filter, scan::BindFilter(scan, schema));
  ARROW_ASSIGN_OR_RAISE(const std::vector<int32_t> key, KeyIds(options.key, schema));
  ARROW_ASSIGN_OR_RAISE(
      changes::RowShape shape,
      changes::RowShape::Make(schema, chosen->projection, key, options.change_column));
  ARROW_RETURN_NOT_OK(CheckChangeColumn(*shape.output_schema));

  const auto request = [&](const End& end) {
    auto context = std::make_shared<task::ScanContext>(*chosen);
    context->projection.insert(context->projection.end(), key.begin(), key.end());
    context->snapshot_id.reset();
    if (end.choice.snapshot != nullptr) context->snapshot_id = end.choice.snapshot->id;
    return plan::PlanRequest{.table = opened.loaded.metadata,
                             .choice = end.choice,
                             .context = std::move(context),
                             .filter = filter,
                             .threads = opened.resources->threads,
                             .elsewhere = opened.planner};
  };
  return changes::ChangesState{table, request(from), request(to), std::move(shape),
                               options.spill_directory};
}

}  // namespace

Result<Changes> Changes::Make(const Table& table, const ChangesOptions& options) {
  return Guarded([&]() -> Result<Changes> {
    ARROW_ASSIGN_OR_RAISE(changes::ChangesState state, Bind(table, options));
    return Changes(std::make_shared<const changes::ChangesState>(std::move(state)));
  });
}

const std::shared_ptr<arrow::Schema>& Changes::schema() const {
  return state_->shape.output_schema;
}

std::optional<int64_t> Changes::from_snapshot_id() const {
  return state_->from.context->snapshot_id;
}

std::optional<int64_t> Changes::to_snapshot_id() const { return state_->to.context->snapshot_id; }

Result<std::shared_ptr<Reader>> Changes::Read(const ReadOptions& options) const {
  ARROW_RETURN_NOT_OK(scan::CheckReadOptions(options));
  return changes::MakeChangeReader(state_, options);
}

}  // namespace calve
