#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <ranges>
#include <stdexcept>
#include <unordered_set>

#include "expr/column_name.h"
#include "expr/parse.h"
#include "format/metadata_columns.h"
#include "format/variant.h"
#include "read/columns/constant_column.h"
#include "scan/state.h"

namespace calve::scan {
namespace {

// The place of a property's value among `choices`, of which the first is the default.
Result<size_t> Choice(const Properties& properties, std::string_view key,
                      const std::vector<std::string_view>& choices) {
  const auto property = properties.find(key);
  if (property == properties.end()) return 0;
  const auto choice = std::ranges::find(choices, property->second);
  if (choice != choices.end()) return choice - choices.begin();
  return Status::Invalid(fmt::format("{} is \"{}\", but must be one of: {}", key, property->second,
                                     fmt::join(choices, ", ")));
}

// The fields that could be equality keys, and that are not in `seen` yet.
void FindUnseen(const std::vector<format::Field>& fields, std::unordered_set<int32_t>& seen,
                std::vector<int32_t>& unseen) {
  for (const format::Field& field : fields) {
    if (seen.insert(field.id).second) unseen.push_back(field.id);
    if (field.type->id == format::TypeId::kStruct) FindUnseen(field.type->fields, seen, unseen);
  }
}

Result<std::vector<format::Field>> DroppedColumns(const format::TableMetadata& table,
                                                  const format::Schema& current) {
  std::vector<format::Field> columns;
  std::unordered_set<int32_t> seen;
  std::vector<int32_t> unseen;
  FindUnseen(current.fields(), seen, unseen);
  // The newest first, since it has the widest type.
  for (const format::SchemaPtr& schema : std::views::reverse(table.last_schemas)) {
    unseen.clear();
    FindUnseen(schema->fields(), seen, unseen);
    for (const int32_t id : unseen) {
      ARROW_ASSIGN_OR_RAISE(std::vector<format::Field> column, schema->Select({&id, 1}));
      columns.push_back(std::move(column.front()));
    }
  }
  return columns;
}

Status SetProjection(task::ScanContext& context, const ScanOptions& options) {
  std::vector<int32_t>& ids = context.projection;
  if (!options.columns) {
    for (const format::Field& field : context.schema->fields()) ids.push_back(field.id);
    return Status::OK();
  }
  expr::ColumnNames names(*context.readable_schema);
  std::unordered_set<int32_t> whole;
  for (const std::string& name : *options.columns) {
    if (std::optional<expr::VariantPath> path = names.FindVariantPath(name)) {
      if (path->keys.size() > format::kMaxVariantDepth) {
        return Status::Invalid("a path has more than ", format::kMaxVariantDepth, " keys");
      }
      ids.push_back(path->variant.field_id);
      context.variant_paths.push_back({ids.back(), std::move(path->keys)});
      continue;
    }
    ARROW_ASSIGN_OR_RAISE(const format::Field* field, names.Resolve(name));
    ids.push_back(field->id);
    whole.insert(field->id);
  }
  std::erase_if(context.variant_paths, [&](const task::KeyPath& path) {
    return std::ranges::any_of(
        context.readable_schema->PathTo(path.field_id),
        [&](const format::Field* field) { return whole.contains(field->id); });
  });
  return Status::OK();
}

std::shared_ptr<arrow::ArrayData> ArrayOfOne(format::TypePtr type, format::Literal value) {
  const auto array = read::ConstantColumn(std::move(type), std::move(value)).Get(1);
  if (!array.ok()) throw std::runtime_error(array.status().message());
  return *array;
}

}  // namespace

Result<task::ScanContextPtr> MakeContext(const TableState& table,
                                         const plan::SnapshotChoice& choice,
                                         const ScanOptions& options) {
  if (options.limit.value_or(0) < 0) return Status::Invalid("the limit cannot be negative");
  const format::TableMetadata& metadata = *table.loaded.metadata;
  auto context = std::make_shared<task::ScanContext>();
  context->schema = choice.schema;
  context->specs = metadata.specs;
  ARROW_ASSIGN_OR_RAISE(context->readable_schema,
                        format::WithMetadataColumns(*choice.schema, metadata.specs));
  ARROW_RETURN_NOT_OK(SetProjection(*context, options));
  if (metadata.format_version > 1) {
    ARROW_ASSIGN_OR_RAISE(context->dropped_columns, DroppedColumns(metadata, *choice.schema));
  }
  context->name_mapping = metadata.name_mapping;
  ARROW_ASSIGN_OR_RAISE(const size_t missing_ids, Choice(table.properties, "read.missing-field-ids",
                                                         {"refuse", "name", "position"}));
  context->missing_field_ids = static_cast<task::MissingFieldIds>(missing_ids);
  ARROW_ASSIGN_OR_RAISE(const size_t counts,
                        Choice(table.properties, "read.record-counts", {"manifest", "footer"}));
  context->trust_record_counts = counts == 0;
  context->limit = options.limit;
  context->prune = options.prune;
  context->relocations = table.loaded.relocations;
  context->table_id = metadata.uuid.empty() ? metadata.location : metadata.uuid;
  context->origin = table.origin;
  context->seal.emplace();
  if (choice.snapshot) context->snapshot_id = choice.snapshot->id;
  return context;
}

Result<expr::ExprPtr> BindFilter(const ScanOptions& options, const format::Schema& schema) {
  if (options.filter.empty()) return expr::True();
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return expr::Bind(
      *options.filter.node(), schema,
      {options.timezone, std::chrono::duration_cast<std::chrono::microseconds>(now).count(),
       ArrayOfOne});
}

}  // namespace calve::scan
