#include "avro/value_reader.h"

#include <algorithm>

#include "format/literal_text.h"
#include "format/time_units.h"

namespace calve::avro {
namespace {

using format::Literal;
using format::TypeId;

constexpr int64_t kNanosPerMicro = 1000;
constexpr int64_t kNanosPerMilli = 1'000'000;
constexpr int64_t kNanosPerDay = format::kSecondsPerDay * format::kNanosPerSecond;

bool Fits(const Node& node, const format::Type& type) {
  const Kind kind = node.kind;
  const bool is_integer = kind == Kind::kInt || kind == Kind::kLong;
  const bool has_length = kind == Kind::kBytes || kind == Kind::kString;
  switch (type.id) {
    case TypeId::kBoolean:
      return kind == Kind::kBoolean;
    case TypeId::kInt:
    case TypeId::kLong:
    case TypeId::kTime:
      return is_integer;
    case TypeId::kDate:
      return is_integer && node.logical_type.find("timestamp") == std::string::npos;
    case TypeId::kFloat:
      return kind == Kind::kFloat;
    case TypeId::kDouble:
      return kind == Kind::kFloat || kind == Kind::kDouble;
    case TypeId::kDecimal:
      return (kind == Kind::kFixed || kind == Kind::kBytes) &&
             node.scale.value_or(type.scale) == type.scale;
    case TypeId::kString:
      return has_length || kind == Kind::kEnum;
    case TypeId::kUuid:
    case TypeId::kFixed:
      return has_length || (kind == Kind::kFixed && node.size == type.length);
    case TypeId::kBinary:
    case TypeId::kGeometry:
    case TypeId::kGeography:
      return has_length || kind == Kind::kFixed;
    default:
      return type.is_timestamp() && is_integer;
  }
}

// The length of one tick of a stored time, in nanoseconds.
int64_t StoredUnit(const Node& node, const format::Type& type, int64_t otherwise) {
  const std::string& logical = node.logical_type;
  if (logical.ends_with("-millis")) return kNanosPerMilli;
  if (logical.ends_with("-micros")) return kNanosPerMicro;
  if (logical.ends_with("-nanos")) return 1;
  // The column was a date before it was promoted.
  return node.kind == Kind::kInt && type.is_timestamp() ? kNanosPerDay : otherwise;
}

}  // namespace

std::optional<ValueReader> ValueReader::Make(const Node& node, const format::Type& type) {
  if (!Fits(node, type)) return std::nullopt;
  return ValueReader(node, type);
}

ValueReader::ValueReader(const Node& node, const format::Type& type)
    : node_(&node),
      type_(type.id),
      length_(type.length),
      is_narrow_(node.kind == Kind::kInt || type.id == TypeId::kInt || type.id == TypeId::kDate) {
  if (!type.is_timestamp() && type.id != TypeId::kTime) return;
  const int64_t wanted = type.is_nanosecond() ? 1 : kNanosPerMicro;
  const int64_t stored = StoredUnit(node, type, wanted);
  multiplier_ = std::max<int64_t>(1, stored / wanted);
  divisor_ = std::max<int64_t>(1, wanted / stored);
}

int64_t ValueReader::Rescale(int64_t stored, Cursor& cursor) const {
  int64_t scaled = 0;
  if (__builtin_mul_overflow(stored, multiplier_, &scaled)) cursor.Fail();
  return format::FloorDiv(scaled, divisor_);
}

std::string_view ValueReader::Stored(Cursor& cursor) const {
  if (node_->kind == Kind::kFixed) return cursor.Fixed(node_->size);
  if (node_->kind != Kind::kEnum) return cursor.Bytes();
  const auto symbol = static_cast<uint64_t>(cursor.Long());
  if (symbol < node_->symbols.size()) return node_->symbols[symbol];
  cursor.Fail();
  return "";
}

format::Int128 ValueReader::Decimal(Cursor& cursor) const {
  const std::string_view bytes = Stored(cursor);
  format::Int128 value = !bytes.empty() && static_cast<int8_t>(bytes.front()) < 0 ? -1 : 0;
  for (const char byte : bytes) {
    const format::Int128 shifted = value << 8;
    if (shifted >> 8 != value) cursor.Fail();
    value = shifted | static_cast<uint8_t>(byte);
  }
  return value;
}

std::string_view ValueReader::Bytes(Cursor& cursor, std::string& scratch) const {
  constexpr size_t kUuidTextSize = 36;
  std::string_view bytes = Stored(cursor);
  if (type_ != TypeId::kUuid && type_ != TypeId::kFixed) return bytes;
  if (type_ == TypeId::kUuid && bytes.size() == kUuidTextSize) {
    scratch = format::ParseUuid(bytes).value_or("");
    bytes = scratch;
  }
  if (bytes.size() != static_cast<size_t>(length_)) cursor.Fail();
  return bytes;
}

Literal ValueReader::ReadLiteral(Cursor& cursor) const {
  if (type_ == TypeId::kDecimal) return Literal::Decimal(Decimal(cursor));
  switch (node_->kind) {
    case Kind::kBoolean:
      return Literal::Boolean(cursor.Boolean());
    case Kind::kInt:
    case Kind::kLong:
      return Literal::Integer(Integer(cursor));
    case Kind::kFloat:
    case Kind::kDouble:
      return Literal::Real(Real(cursor));
    default:
      std::string scratch;
      return Literal::Bytes(std::string(Bytes(cursor, scratch)));
  }
}

}  // namespace calve::avro
