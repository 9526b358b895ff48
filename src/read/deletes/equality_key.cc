#include "read/deletes/equality_key.h"

#include <algorithm>

namespace calve::read {
namespace {

using format::TypeId;

Status AddParts(const format::Schema& schema, int32_t id, std::vector<FieldPath>& parts) {
  ARROW_ASSIGN_OR_RAISE(FieldPath path, FieldPath::Find(schema, id));
  const format::TypePtr type = path.field().type;
  if (type->id == TypeId::kList || type->id == TypeId::kMap || type->id == TypeId::kVariant) {
    return Status::NotImplemented("an equality delete is keyed by \"", schema.FullName(id),
                                  "\", and keys of type ", type->ToString(), " are not supported");
  }
  parts.push_back(std::move(path));
  for (const format::Field& child : type->fields) {
    ARROW_RETURN_NOT_OK(AddParts(schema, child.id, parts));
  }
  return Status::OK();
}

bool LeadsTo(const format::Field& field, int32_t id) {
  return field.id == id ||
         std::ranges::any_of(field.type->fields,
                             [id](const format::Field& child) { return LeadsTo(child, id); });
}

Result<format::SchemaPtr> SchemaWith(const task::ScanContext& context, int32_t id) {
  if (context.schema->Find(id)) return context.schema;
  for (const format::Field& column : context.dropped_columns) {
    if (LeadsTo(column, id)) return format::Schema::Make({column});
  }
  return Status::Invalid("an equality delete is keyed by field id ", id,
                         ", which the task's schema lacks; plan the scan with calve, which keeps "
                         "dropped columns");
}

}  // namespace

Result<std::vector<FieldPath>> EqualityKey(const task::ScanContext& context,
                                           std::vector<int32_t> equality_ids) {
  if (equality_ids.empty()) return Status::Invalid("an equality delete file has no equality ids");
  std::ranges::sort(equality_ids);
  std::vector<FieldPath> parts;
  for (const int32_t id : equality_ids) {
    ARROW_ASSIGN_OR_RAISE(const format::SchemaPtr schema, SchemaWith(context, id));
    ARROW_RETURN_NOT_OK(AddParts(*schema, id, parts));
  }
  return parts;
}

}  // namespace calve::read
