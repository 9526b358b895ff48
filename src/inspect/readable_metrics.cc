#include "inspect/readable_metrics.h"

#include <arrow/util/utf8.h>

#include "format/literal_binary.h"
#include "format/literal_text.h"
#include "format/time_units.h"

namespace calve::inspect {
namespace {

using enum format::TypeId;

// The bound of a fixed may be cut, and that of a geo type is a point's bare coordinates.
format::TypePtr BoundType(const format::TypePtr& type) {
  const bool is_other = type->id == kFixed || type->id == kGeometry || type->id == kGeography;
  return is_other ? format::Primitive(kBinary) : type;
}

bool IsValueOf(const format::Type& type, const Literal& value) {
  if (type.id == kString) return arrow::util::ValidateUTF8(value.bytes());
  if (type.id == kTime) {
    return value.integer() >= 0 &&
           value.integer() < format::kSecondsPerDay * format::UnitsPerSecond(type);
  }
  if (type.id != kDecimal) return true;
  const format::Int128 limit = format::PowerOfTen(type.precision);
  return value.decimal() > -limit && value.decimal() < limit;
}

Literal TypedBound(const format::Type& type, const std::optional<std::string>& bytes) {
  std::optional<Literal> value = bytes ? format::LiteralFromBinary(type, *bytes) : std::nullopt;
  return value && IsValueOf(type, *value) ? *std::move(value) : Literal();
}

}  // namespace

ReadableMetrics::ReadableMetrics(const format::Schema& schema) {
  arrow::util::InitializeUTF8();
  AddLeaves(schema.fields(), "");
  std::ranges::stable_sort(leaves_, {}, &Leaf::name);
  // A name with a dot in it may also be that of a nested field.
  for (size_t i = leaves_.size(); i-- > 1;) {
    Leaf& leaf = leaves_[i];
    if (leaf.name == leaves_[i - 1].name) leaf.name += '#' + std::to_string(leaf.field_id);
  }
}

void ReadableMetrics::AddLeaves(const std::vector<format::Field>& fields,
                                const std::string& prefix) {
  for (const format::Field& field : fields) {
    if (field.type->is_nested()) {
      AddLeaves(field.type->fields, prefix + field.name + '.');
    } else if (field.type->id != kVariant) {
      leaves_.push_back({prefix + field.name, field.id, BoundType(field.type)});
    }
  }
}

format::TypePtr ReadableMetrics::type() const {
  Columns columns;
  for (const Leaf& leaf : leaves_) {
    columns.push_back(Column(
        leaf.name,
        format::StructType({Column("column_size", kLong), Column("value_count", kLong),
                            Column("null_value_count", kLong), Column("nan_value_count", kLong),
                            Column("lower_bound", leaf.bound_type),
                            Column("upper_bound", leaf.bound_type)})));
  }
  return format::StructType(std::move(columns));
}

Literal ReadableMetrics::ValueOf(const format::ContentFile& file) const {
  // Shared, since writers record metrics only for the first hundred columns of a wide table.
  static const Literal unrecorded = Literal::Items(Row(6));
  Row cells;
  cells.reserve(leaves_.size());
  for (const Leaf& leaf : leaves_) {
    const format::ColumnMetrics* found = file.FindMetrics(leaf.field_id);
    cells.push_back(found == nullptr
                        ? unrecorded
                        : Literal::Items({Cell(found->size), Cell(found->value_count),
                                          Cell(found->null_count), Cell(found->nan_count),
                                          TypedBound(*leaf.bound_type, found->lower_bound),
                                          TypedBound(*leaf.bound_type, found->upper_bound)}));
  }
  return Literal::Items(std::move(cells));
}

}  // namespace calve::inspect
