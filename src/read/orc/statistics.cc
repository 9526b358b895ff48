#include "read/orc/statistics.h"

#include <algorithm>

#include "format/time_units.h"

namespace calve::read::orc_format {
namespace {

using format::Int128;
using format::Literal;
using format::TypeId;

constexpr int64_t kMillisPerSecond = 1000;
constexpr double kBytesPerValue = 8;

template <typename Typed, typename ToLiteral>
void SetLimits(const orc::ColumnStatistics& statistics, const ToLiteral& to_literal,
               expr::Bounds& bounds) {
  const auto* typed = dynamic_cast<const Typed*>(&statistics);
  if (!typed || !typed->hasMinimum() || !typed->hasMaximum()) return;
  Literal lower = to_literal(typed->getMinimum(), -1);
  Literal upper = to_literal(typed->getMaximum(), 1);
  if (lower.is_nan() || upper.is_nan()) return;
  bounds.lower = std::move(lower);
  bounds.upper = std::move(upper);
}

// Writers drop a decimal's trailing zeros.
Literal Unscaled(const orc::Decimal& decimal, int32_t scale) {
  Int128 value = Int128{decimal.value.getHighBits()} << 64 | decimal.value.getLowBits();
  if (decimal.scale > scale || decimal.scale < 0) return {};
  for (int32_t digit = decimal.scale; digit < scale; ++digit) {
    if (__builtin_mul_overflow(value, 10, &value)) return {};
  }
  return Literal::Decimal(value);
}

// Holds for the values whether or not they were padded. Control characters sort before padding, so
// what follows the first may hide a shorter value. An upper bound holds as it is.
Literal TextLimit(const std::string& text, int outward) {
  if (outward > 0) return Literal::Bytes(text);
  const auto control = std::ranges::find_if(text, [](unsigned char c) { return c < ' '; });
  return Literal::Bytes(std::string(WithoutPadding({text.begin(), control})));
}

// The limits are in milliseconds, and by writer in one zone or another: a day outward covers both.
Literal TimeLimit(int64_t millis, int outward, const format::Type& type) {
  const Int128 units =
      (Int128{millis} + Int128{outward} * format::kSecondsPerDay * kMillisPerSecond) *
      (format::UnitsPerSecond(type) / kMillisPerSecond);
  return units < INT64_MIN || units > INT64_MAX ? Literal()
                                                : Literal::Integer(static_cast<int64_t>(units));
}

}  // namespace

expr::Bounds BoundsFrom(const orc::ColumnStatistics& statistics, int64_t rows,
                        const format::Type& type) {
  const auto values = static_cast<int64_t>(statistics.getNumberOfValues());
  expr::Bounds bounds{.may_have_null = values != rows};
  const auto integer = [](int64_t value, int) { return Literal::Integer(value); };
  if (type.id == TypeId::kInt || type.id == TypeId::kLong || type.id == TypeId::kTime) {
    SetLimits<orc::IntegerColumnStatistics>(statistics, integer, bounds);
  } else if (type.id == TypeId::kDate) {
    SetLimits<orc::DateColumnStatistics>(statistics, integer, bounds);
  } else if (type.is_floating()) {
    SetLimits<orc::DoubleColumnStatistics>(
        statistics, [](double value, int) { return Literal::Real(value); }, bounds);
  } else if (type.id == TypeId::kDecimal) {
    SetLimits<orc::DecimalColumnStatistics>(
        statistics, [&](const orc::Decimal& value, int) { return Unscaled(value, type.scale); },
        bounds);
  } else if (type.id == TypeId::kString) {
    SetLimits<orc::StringColumnStatistics>(statistics, TextLimit, bounds);
  } else if (type.is_timestamp()) {
    SetLimits<orc::TimestampColumnStatistics>(
        statistics, [&](int64_t millis, int outward) { return TimeLimit(millis, outward, type); },
        bounds);
  }
  return bounds;
}

double DecodedBytes(const orc::ColumnStatistics& statistics) {
  uint64_t length = 0;
  if (const auto* text = dynamic_cast<const orc::StringColumnStatistics*>(&statistics)) {
    length = text->hasTotalLength() ? text->getTotalLength() : 0;
  } else if (const auto* binary = dynamic_cast<const orc::BinaryColumnStatistics*>(&statistics)) {
    length = binary->hasTotalLength() ? binary->getTotalLength() : 0;
  }
  return static_cast<double>(length) +
         kBytesPerValue * static_cast<double>(statistics.getNumberOfValues());
}

}  // namespace calve::read::orc_format
