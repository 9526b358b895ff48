#include "format/metadata_columns.h"

#include <algorithm>
#include <map>

namespace calve::format {

TypePtr UnifiedPartitionType(const SpecsById& specs) {
  // A v1 table drops a field by making it void, so a void field gives way to any other. Otherwise
  // the newest spec names the field.
  std::map<int32_t, const PartitionField*> by_id;
  for (const auto& [spec_id, spec] : specs) {
    for (const PartitionField& field : spec->fields) {
      const PartitionField*& kept = by_id[field.field_id];
      if (kept == nullptr || field.transform.kind != Transform::Kind::kVoid) kept = &field;
    }
  }
  std::vector<Field> fields;
  for (const auto& [id, field] : by_id) {
    const int64_t shifted = int64_t{id} + kPartitionFieldIdOffset;
    if (shifted >= kLastUpdatedColumnId) continue;
    fields.push_back({static_cast<int32_t>(shifted), field->name, field->type});
  }
  return StructType(std::move(fields));
}

Result<SchemaPtr> WithMetadataColumns(const Schema& schema, const SpecsById& specs) {
  const TypePtr long_type = Primitive(TypeId::kLong);
  std::vector<Field> fields = schema.fields();
  for (const Field& column : {
           Field{kFileColumnId, "_file", Primitive(TypeId::kString), true},
           Field{kPosColumnId, "_pos", long_type, true},
           Field{kSpecIdColumnId, "_spec_id", Primitive(TypeId::kInt), true},
           Field{kPartitionColumnId, "_partition", UnifiedPartitionType(specs), false},
           Field{kRowIdColumnId, "_row_id", long_type, false},
           Field{kLastUpdatedColumnId, "_last_updated_sequence_number", long_type, false},
       }) {
    // A column is filled by its id, so one of another type would get the wrong kind of array.
    if (const Field* own = schema.Find(column.id); own && own->type->id != column.type->id) {
      return Status::Invalid("field id ", column.id, " is reserved for ", column.name,
                             ", but the schema gives it the type ", own->type->ToString());
    }
    const bool taken = std::ranges::find(fields, column.name, &Field::name) != fields.end();
    if (!taken) fields.push_back(column);
  }
  return Schema::Make(std::move(fields), schema.schema_id(), schema.identifier_field_ids());
}

}  // namespace calve::format
