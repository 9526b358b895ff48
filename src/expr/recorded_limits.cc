#include "expr/bounds.h"
#include "format/literal_binary.h"
#include "format/time_units.h"

namespace calve::expr {
namespace {

using format::Literal;

// The mean Gregorian year.
constexpr int64_t kSecondsPerYear = 31'556'952;
// Writers copy a file's own bounds, whose unit differs by a factor of this, or of a power of it.
constexpr int64_t kUnitStep = 1000;

bool IsInYears(int64_t seconds, int64_t first, int64_t last) {
  return seconds >= (first - 1970) * kSecondsPerYear &&
         seconds <= (last + 1 - 1970) * kSecondsPerYear;
}

// Any time up to the year 9999, taken in too fine a unit, lies between 1968 and 1978.
bool MayBeCoarser(const format::Type& type, int64_t value) {
  const int64_t coarser_per_second = format::UnitsPerSecond(type) / kUnitStep;
  if (!type.is_timestamp()) return value <= format::kSecondsPerDay * coarser_per_second;
  return IsInYears(value / coarser_per_second, 0, 10'000);
}

// The first and last years are not absurd, since they often stand for "always" and "never".
bool MayBeFiner(const format::Type& type, int64_t value) {
  const int64_t seconds = value / format::UnitsPerSecond(type);
  if (!type.is_timestamp()) return seconds > format::kSecondsPerDay;
  return !IsInYears(seconds, 1500, 2500) && !IsInYears(seconds, 0, 1) &&
         !IsInYears(seconds, 9999, 10'000);
}

bool MayBeInOtherUnit(const format::Type& type, const Limits& limits) {
  bool may_be_coarser = true;
  for (const Literal* limit : {&limits.lower, &limits.upper}) {
    if (limit->is_null()) continue;
    if (MayBeFiner(type, limit->integer())) return true;
    may_be_coarser = may_be_coarser && MayBeCoarser(type, limit->integer());
  }
  return may_be_coarser;
}

}  // namespace

Limits RecordedLimits(const format::Type& type, std::optional<std::string_view> lower,
                      std::optional<std::string_view> upper) {
  const auto decode = [&](std::optional<std::string_view> bytes) {
    return bytes ? format::LiteralFromBinary(type, *bytes).value_or(Literal()) : Literal();
  };
  Limits limits{decode(lower), decode(upper)};
  if (!type.is_timestamp() && type.id != format::TypeId::kTime) return limits;
  if (MayBeInOtherUnit(type, limits)) return {};

  // Tables converted from Delta have its bounds, which are whole milliseconds.
  const int64_t millisecond = format::UnitsPerSecond(type) / kUnitStep;
  if (type.is_timestamp() && !limits.upper.is_null() && limits.upper.integer() % millisecond == 0) {
    const int64_t start = limits.upper.integer();
    limits.upper =
        start > INT64_MAX - millisecond ? Literal() : Literal::Integer(start + millisecond - 1);
  }
  return limits;
}

}  // namespace calve::expr
