#include "read/columns/field_path.h"

namespace calve::read {

Result<FieldPath> FieldPath::Find(const format::Schema& schema, int32_t field_id) {
  ARROW_ASSIGN_OR_RAISE(std::vector<format::Field> columns, schema.Select({&field_id, 1}));
  FieldPath path{std::move(columns.front())};
  for (const format::Field* field = &path.column; field->id != field_id; ++path.depth) {
    if (field->type->id != format::TypeId::kStruct) {
      return Status::Invalid("\"", schema.FullName(field_id),
                             "\" is inside a list or a map, so a row has no one value of it");
    }
    field = &field->type->fields.front();
  }
  return path;
}

const format::Field& FieldPath::field() const {
  const format::Field* field = &column;
  for (int level = 0; level < depth; ++level) field = &field->type->fields.front();
  return *field;
}

}  // namespace calve::read
