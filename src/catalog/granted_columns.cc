#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "catalog/catalog.h"

namespace calve::catalog {
namespace {

using Fields = std::vector<format::Field>;

// Glue may have put a name in lower case. One that is spelled as given takes the grant alone.
const format::Field* FindNamed(const Fields& fields, const std::string& name) {
  auto found = std::ranges::find(fields, name, &format::Field::name);
  if (found == fields.end()) {
    found = std::ranges::find(fields, AsciiLower(name),
                              [](const format::Field& field) { return AsciiLower(field.name); });
  }
  return found == fields.end() ? nullptr : &*found;
}

void NoteGranted(const format::Field& own, const format::Field& given, std::set<int32_t>& ids) {
  const Fields& children = own.type->fields;
  if (children.empty()) ids.insert(own.id);
  for (const format::Field& child : given.type->is_nested() ? given.type->fields : children) {
    if (const format::Field* found = FindNamed(children, child.name))
      NoteGranted(*found, child, ids);
  }
}

void AddLeaves(const Fields& fields, std::vector<int32_t>& ids) {
  for (const format::Field& field : fields) {
    if (field.type->fields.empty()) ids.push_back(field.id);
    AddLeaves(field.type->fields, ids);
  }
}

}  // namespace

Result<format::TableMetadataPtr> WithGrantedColumns(format::TableMetadata table,
                                                    const std::vector<format::SchemaPtr>& granted) {
  const format::SchemaPtr whole = table.current_schema;
  std::set<int32_t> ids;
  NoteGranted({.type = format::StructType(whole->fields())},
              {.type = format::StructType(granted.front()->fields())}, ids);
  table.last_schemas.clear();
  for (format::SchemaPtr schema : std::exchange(table.schemas, {})) {
    std::vector<int32_t> kept;
    AddLeaves(schema->fields(), kept);
    std::erase_if(kept, [&](int32_t id) {
      if (whole->Find(id)) return !ids.contains(id);
      // A dropped column's name may be another's by now.
      return std::ranges::none_of(granted, [&](const format::SchemaPtr& given) {
        return given->Find(id) && given->FullName(id) == schema->FullName(id);
      });
    });
    ARROW_ASSIGN_OR_RAISE(Fields fields, schema->Select(kept));
    std::vector<int32_t> keys = schema->identifier_field_ids();
    // Part of a key is no key.
    if (!std::ranges::all_of(keys, [&](int32_t id) { return ids.contains(id); })) keys.clear();
    ARROW_ASSIGN_OR_RAISE(
        schema, format::Schema::Make(std::move(fields), schema->schema_id(), std::move(keys)));
    table.schemas.Add(schema->schema_id(), schema);
    table.last_schemas.push_back(schema);
  }
  table.current_schema = table.FindSchema(whole->schema_id());
  for (auto& [id, spec] : table.specs) {
    format::PartitionSpec hidden = *spec;
    for (format::PartitionField& field : hidden.fields) {
      if (table.FindSchemaWithField(field.source_id)) continue;
      field.type = format::PartitionType(field.transform, nullptr);
    }
    spec = std::make_shared<const format::PartitionSpec>(std::move(hidden));
  }
  return std::make_shared<const format::TableMetadata>(std::move(table));
}

}  // namespace calve::catalog
