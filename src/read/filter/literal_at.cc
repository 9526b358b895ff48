#include "read/filter/literal_at.h"

#include <arrow/util/bit_util.h>

#include "read/filter/column_values.h"

namespace calve::read {
namespace {

using format::Literal;

Literal ToLiteral(int32_t value) { return Literal::Integer(value); }
Literal ToLiteral(int64_t value) { return Literal::Integer(value); }
Literal ToLiteral(double value) { return Literal::Real(value); }
Literal ToLiteral(format::Int128 value) { return Literal::Decimal(value); }
Literal ToLiteral(std::string_view value) { return Literal::Bytes(std::string(value)); }

}  // namespace

Literal LiteralAt(const arrow::ArrayData& column, const format::Type& type, int64_t row) {
  const auto bit = [&](int buffer) {
    return arrow::bit_util::GetBit(column.GetValues<uint8_t>(buffer, 0), column.offset + row);
  };
  if (column.type->id() == arrow::Type::NA || (column.MayHaveNulls() && !bit(0))) return {};
  if (type.id == format::TypeId::kBoolean) return Literal::Boolean(bit(1));
  return VisitValues(column, type, [row](const auto& values) {
    return ToLiteral(values[static_cast<size_t>(row)]);
  });
}

}  // namespace calve::read
