#include <arrow/type.h>
#include <arrow/util/string.h>

#include <algorithm>

#include "calve/changes.h"
#include "changes/series.h"
#include "expr/parse.h"
#include "read/columns/field_path.h"
#include "scan/state.h"
#include "scan/task_reader.h"

namespace calve {
namespace {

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

// `added` are the columns at the end of `schema` that are not the table's.
Status CheckAddedColumns(const arrow::Schema& schema, int added) {
  const int first = schema.num_fields() - added;
  if (schema.field(first)->name().empty()) {
    return Status::Invalid("the name of the change column is empty");
  }
  for (int own = first; own < schema.num_fields(); ++own) {
    for (int i = 0; i < own; ++i) {
      const std::string& name = schema.field(i)->name();
      if (!arrow::internal::AsciiEqualsCaseInsensitive(name, schema.field(own)->name())) continue;
      if (own > first) {
        return Status::Invalid("changes by commit add the column ", name,
                               ", and another has that name; leave that one out");
      }
      return Status::Invalid("the table has a column ", name,
                             " of its own; leave it out, or give the column that marks the changes "
                             "another name with the option change_column");
    }
  }
  return Status::OK();
}

// A compaction keeps every row, but not where it is, nor always its lineage.
bool SeesCompactions(const plan::PlanRequest& request) {
  const auto is_metadata = [&](int32_t id) { return request.choice.schema->Find(id) == nullptr; };
  return !request.context->prune || std::ranges::any_of(request.context->projection, is_metadata) ||
         std::ranges::any_of(expr::FieldIds(*request.filter), is_metadata);
}

}  // namespace

Result<changes::Series> changes::Series::Bind(const Table& table, const format::SchemaPtr& schema,
                                              const ChangesOptions& options) {
  const scan::TableState& opened = table.state();
  const plan::SnapshotChoice choice{.schema = schema};
  ScanOptions scan;
  scan.columns = options.columns;
  scan.filter = options.filter;
  scan.timezone = options.timezone;
  scan.prune = options.prune;
  ARROW_ASSIGN_OR_RAISE(const auto chosen, scan::MakeContext(opened, choice, scan));
  const format::Schema& readable = *chosen->readable_schema;
  ARROW_ASSIGN_OR_RAISE(const expr::ExprPtr filter, scan::BindFilter(scan, readable));
  ARROW_ASSIGN_OR_RAISE(const std::vector<int32_t> key, KeyIds(options.key, readable));
  ARROW_ASSIGN_OR_RAISE(RowShape shape,
                        RowShape::Make(readable, chosen->projection, key, options.change_column));
  arrow::FieldVector fields = shape.output_schema->fields();
  const int given = shape.output_schema->num_fields() - 1;
  if (options.by_commit) fields.insert(fields.end(), CommitFields().begin(), CommitFields().end());
  Series series{.schema = arrow::schema(std::move(fields))};
  ARROW_RETURN_NOT_OK(CheckAddedColumns(*series.schema, series.schema->num_fields() - given));

  auto context = std::make_shared<task::ScanContext>(*chosen);
  context->projection.insert(context->projection.end(), key.begin(), key.end());
  const plan::PlanRequest request{.table = opened.loaded.metadata,
                                  .choice = choice,
                                  .context = std::move(context),
                                  .filter = filter,
                                  .threads = opened.resources->threads,
                                  .elsewhere = opened.planner};
  series.bound = std::make_shared<const ChangesState>(
      ChangesState{table, request, request, std::move(shape), options.spill_directory});
  series.route = {.by_commit = options.by_commit, .skips_compactions = !SeesCompactions(request)};
  return series;
}

Result<Changes> Changes::Make(const Table& table, const ChangesOptions& options) {
  using changes::End;
  return Guarded([&]() -> Result<Changes> {
    ARROW_ASSIGN_OR_RAISE(const Table whole, scan::WithHistory(table));
    const format::TableMetadata& metadata = *whole.state().loaded.metadata;
    End from;
    if (options.from) {
      ARROW_ASSIGN_OR_RAISE(from, changes::FindEnd(metadata, *options.from, options.timezone));
    } else if (!options.by_commit) {
      return Status::Invalid("changes need a snapshot to start from");
    }
    ARROW_ASSIGN_OR_RAISE(
        const End to,
        changes::FindEnd(metadata, options.to.value_or(std::string("main")), options.timezone));
    ARROW_ASSIGN_OR_RAISE(changes::Series series,
                          changes::Series::Bind(whole, LaterSchema(metadata, from, to), options));
    series.from = from.id();
    series.to = to.id();
    // Between two snapshots the files decide, whatever a writer says of its commit.
    series.route.skips_compactions &= options.by_commit;
    series.hops = FindRoute(metadata, series.from, series.to, series.route);
    return std::move(series).Share();
  });
}

const std::shared_ptr<arrow::Schema>& Changes::schema() const { return state_->schema; }
std::optional<int64_t> Changes::from_snapshot_id() const { return state_->from; }
std::optional<int64_t> Changes::to_snapshot_id() const { return state_->to; }

Result<std::shared_ptr<Reader>> Changes::Read(const ReadOptions& options) const {
  ARROW_RETURN_NOT_OK(scan::CheckReadOptions(options));
  return changes::MakeSeriesReader(state_, options);
}

}  // namespace calve
