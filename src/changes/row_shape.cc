#include "changes/row_shape.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "read/columns/arrow_types.h"

namespace calve::changes {
namespace {

constexpr std::array<std::string_view, 4> kChangeNames = {"insert", "delete", "update_before",
                                                          "update_after"};

size_t PlaceOf(const std::vector<format::Field>& fields, int32_t id) {
  return std::ranges::find(fields, id, &format::Field::id) - fields.begin();
}

// Drops the fields that only the key asked for. The result's Arrow type is yet to be set.
read::ArrayPtr CutDown(const read::ArrayPtr& array, const format::Type& has,
                       const format::Type& wanted) {
  if (&has == &wanted || !has.is_nested()) return array;
  const read::ArrayPtr copy = array->Copy();
  read::ArrayPtr parent = copy;
  if (has.id == format::TypeId::kMap) parent = copy->child_data[0] = copy->child_data[0]->Copy();
  std::vector<read::ArrayPtr> children;
  for (const format::Field& field : wanted.fields) {
    const size_t place = PlaceOf(has.fields, field.id);
    children.push_back(CutDown(parent->child_data[place], *has.fields[place].type, *field.type));
  }
  parent->child_data = std::move(children);
  return copy;
}

read::ArrayPtr ChangeColumn(std::span<const ChangeType> types) {
  std::vector<int32_t> offsets(types.size() + 1);
  std::string text;
  text.reserve(types.size() * kChangeNames.front().size());
  for (size_t row = 0; row < types.size(); ++row) {
    text += kChangeNames[static_cast<size_t>(types[row])];
    offsets[row + 1] = static_cast<int32_t>(text.size());
  }
  return read::MakeLeaf(
      arrow::utf8(), {std::ssize(types)},
      {arrow::Buffer::FromVector(std::move(offsets)), arrow::Buffer::FromString(std::move(text))});
}

}  // namespace

Result<RowShape> RowShape::Make(const format::Schema& schema, std::vector<int32_t> projection,
                                std::span<const int32_t> key_ids,
                                const std::string& change_column) {
  RowShape shape;
  ARROW_ASSIGN_OR_RAISE(shape.given, schema.Select(projection));
  projection.insert(projection.end(), key_ids.begin(), key_ids.end());
  ARROW_ASSIGN_OR_RAISE(shape.compared, schema.Select(projection));
  for (const int32_t id : key_ids) {
    std::vector<size_t>& places = shape.key.emplace_back();
    const std::vector<format::Field>* fields = &shape.compared;
    for (const format::Field* step : schema.PathTo(id)) {
      places.push_back(PlaceOf(*fields, step->id));
      fields = &(*fields)[places.back()].type->fields;
    }
  }
  arrow::FieldVector fields = read::ToArrowSchema(shape.given)->fields();
  fields.push_back(arrow::field(change_column, arrow::utf8(), /*nullable=*/false));
  shape.output_schema = arrow::schema(std::move(fields));
  return shape;
}

BatchPtr RowShape::Mark(std::span<const read::ArrayPtr> columns,
                        std::span<const ChangeType> types) const {
  std::vector<read::ArrayPtr> arrays;
  arrays.reserve(given.size() + 1);
  for (size_t i = 0; i < given.size(); ++i) {
    arrays.push_back(read::Relabel(CutDown(columns[i], *compared[i].type, *given[i].type),
                                   output_schema->fields()[i]->type()));
  }
  arrays.push_back(ChangeColumn(types));
  return arrow::RecordBatch::Make(output_schema, std::ssize(types), std::move(arrays));
}

}  // namespace calve::changes
