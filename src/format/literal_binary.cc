#include "format/literal_binary.h"

#include <bit>

#include "base/bytes.h"
#include "format/time_units.h"

namespace calve::format {
namespace {

static_assert(std::endian::native == std::endian::little);

template <typename Number>
std::string Store(Number value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

// Drops the leading bytes that only repeat the sign.
std::string_view Shortest(std::string_view big_endian) {
  while (big_endian.size() > 1 &&
         big_endian[0] == (static_cast<int8_t>(big_endian[1]) < 0 ? '\xFF' : '\0')) {
    big_endian.remove_prefix(1);
  }
  return big_endian;
}

std::optional<Literal> DecimalFromBinary(std::string_view bytes) {
  bytes = Shortest(bytes);
  if (bytes.empty() || bytes.size() > sizeof(Int128)) return std::nullopt;
  Int128 value = static_cast<int8_t>(bytes[0]) < 0 ? -1 : 0;
  for (const char byte : bytes) value = value * 256 + static_cast<uint8_t>(byte);
  return Literal::Decimal(value);
}

std::optional<Literal> TimestampFromDate(const Type& type, int64_t days) {
  int64_t value = 0;
  if (__builtin_mul_overflow(days, kSecondsPerDay * UnitsPerSecond(type), &value))
    return std::nullopt;
  return Literal::Integer(value);
}

}  // namespace

std::optional<Literal> LiteralFromBinary(const Type& type, std::string_view bytes) {
  const size_t size = bytes.size();
  switch (type.id) {
    case TypeId::kBoolean:
      if (size == 1) return Literal::Boolean(bytes[0] != 0);
      break;
    case TypeId::kLong:
      if (size == 8) return Literal::Integer(LoadAs<int64_t>(bytes.data()));
      [[fallthrough]];
    case TypeId::kInt:
    case TypeId::kDate:
      if (size == 4) return Literal::Integer(LoadAs<int32_t>(bytes.data()));
      break;
    case TypeId::kDouble:
      if (size == 8) return Literal::Real(LoadAs<double>(bytes.data()));
      [[fallthrough]];
    case TypeId::kFloat:
      if (size == 4) return Literal::Real(LoadAs<float>(bytes.data()));
      break;
    case TypeId::kTimestamp:
    case TypeId::kTimestampNs:
      if (size == 4) return TimestampFromDate(type, LoadAs<int32_t>(bytes.data()));
      [[fallthrough]];
    case TypeId::kTime:
    case TypeId::kTimestampTz:
    case TypeId::kTimestampTzNs:
      if (size == 8) return Literal::Integer(LoadAs<int64_t>(bytes.data()));
      break;
    case TypeId::kDecimal:
      return DecimalFromBinary(bytes);
    case TypeId::kUuid:
      if (size != 16) break;
      [[fallthrough]];
    // A fixed may be shorter than its type says, since bounds are cut.
    case TypeId::kFixed:
    case TypeId::kString:
    case TypeId::kBinary:
    case TypeId::kGeometry:
    case TypeId::kGeography:
      return Literal::Bytes(std::string(bytes));
    default:
      break;
  }
  return std::nullopt;
}

std::string LiteralToBinary(const Type& type, const Literal& value) {
  if (value.is_boolean()) return Store(value.boolean());
  if (value.is_integer()) {
    const bool narrow = type.id == TypeId::kInt || type.id == TypeId::kDate;
    return narrow ? Store(static_cast<int32_t>(value.integer())) : Store(value.integer());
  }
  if (value.is_real()) {
    return type.id == TypeId::kFloat ? Store(static_cast<float>(value.real()))
                                     : Store(value.real());
  }
  if (value.is_decimal()) {
    const std::string little = Store(value.decimal());
    return std::string(Shortest(std::string(little.rbegin(), little.rend())));
  }
  return value.bytes();
}

}  // namespace calve::format
