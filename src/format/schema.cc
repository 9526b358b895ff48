#include "format/schema.h"

#include <algorithm>

namespace calve::format {
namespace {

// Whether each field that a selection keeps is kept whole.
using Chosen = std::unordered_map<int32_t, bool>;

// A struct's default lists its fields in order, so it is cut along with the type.
Literal CutValue(const Type& whole, const Type& cut, const Literal& value) {
  if (value.is_null() || &whole == &cut) return value;
  std::vector<Literal> items;
  for (size_t i = 0; i < value.items().size(); ++i) {
    const Field& field = whole.fields[i % whole.fields.size()];
    const Field& next = cut.fields[items.size() % cut.fields.size()];
    if (field.id == next.id) items.push_back(CutValue(*field.type, *next.type, value.items()[i]));
  }
  return Literal::Items(std::move(items));
}

Field Cut(const Field& field, const Chosen& chosen) {
  if (chosen.at(field.id)) return field;
  auto type = std::make_shared<Type>();
  type->id = field.type->id;
  for (const Field& child : field.type->fields) {
    const bool in_map = type->id == TypeId::kMap;
    // Part of a key would make distinct keys equal.
    const bool is_key = in_map && type->fields.empty();
    if (chosen.contains(child.id) && !is_key) {
      type->fields.push_back(Cut(child, chosen));
    } else if (in_map) {
      type->fields.push_back(child);
    }
  }
  Field cut = field;
  cut.initial_default = CutValue(*field.type, *type, field.initial_default);
  cut.write_default = CutValue(*field.type, *type, field.write_default);
  cut.type = std::move(type);
  return cut;
}

}  // namespace

Result<SchemaPtr> Schema::Make(std::vector<Field> fields, int32_t schema_id,
                               std::vector<int32_t> identifier_field_ids) {
  std::shared_ptr<Schema> schema(new Schema());
  schema->schema_id_ = schema_id;
  schema->fields_ = std::move(fields);
  schema->identifier_field_ids_ = std::move(identifier_field_ids);
  ARROW_RETURN_NOT_OK(schema->Index(schema->fields_, nullptr));
  return schema;
}

Status Schema::Index(const std::vector<Field>& fields, const Field* parent) {
  for (const Field& field : fields) {
    if (!places_.emplace(field.id, Place{&field, parent}).second) {
      return Status::Invalid("field id ", field.id, " is repeated: '", FullName(field.id),
                             "' and '", field.name, "' both have it");
    }
    ARROW_RETURN_NOT_OK(Index(field.type->fields, &field));
  }
  return Status::OK();
}

const Field* Schema::Find(int32_t id) const {
  const auto place = places_.find(id);
  return place == places_.end() ? nullptr : place->second.field;
}

std::vector<const Field*> Schema::PathTo(int32_t id) const {
  std::vector<const Field*> path;
  for (const Field* field = Find(id); field != nullptr; field = places_.at(field->id).parent) {
    path.push_back(field);
  }
  std::ranges::reverse(path);
  return path;
}

std::string Schema::FullName(int32_t id) const {
  std::string name;
  for (const Field* field : PathTo(id)) {
    name += field->name;
    if (field->id != id) name += '.';
  }
  return name;
}

Result<std::vector<Field>> Schema::Select(std::span<const int32_t> ids) const {
  Chosen chosen;
  std::vector<const Field*> columns;
  for (const int32_t id : ids) {
    const std::vector<const Field*> path = PathTo(id);
    if (path.empty()) return Status::Invalid("the schema has no field with id ", id);
    if (!chosen.contains(path.front()->id)) columns.push_back(path.front());
    for (const Field* field : path) chosen.emplace(field->id, false);
    chosen[id] = true;
  }
  std::vector<Field> selected;
  selected.reserve(columns.size());
  for (const Field* column : columns) selected.push_back(Cut(*column, chosen));
  return selected;
}

}  // namespace calve::format
