#pragma once

#include <cstdint>

#include "format/type.h"

namespace calve::format {

inline constexpr int64_t kSecondsPerHour = 3600;
inline constexpr int64_t kSecondsPerDay = 24 * kSecondsPerHour;
inline constexpr int64_t kMicrosPerSecond = 1'000'000;
inline constexpr int64_t kNanosPerSecond = 1'000'000'000;

/// Of a time or a timestamp.
inline int64_t UnitsPerSecond(const Type& type) {
  return type.is_nanosecond() ? kNanosPerSecond : kMicrosPerSecond;
}

/// Both round towards negative infinity, and need a positive divisor.
template <typename Integer>
constexpr Integer FloorMod(Integer value, int64_t divisor) {
  const Integer rest = value % divisor;
  return rest < 0 ? rest + divisor : rest;
}
constexpr int64_t FloorDiv(int64_t value, int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

/// A day of the proleptic Gregorian calendar. Months and days count from 1.
struct CivilDate {
  int64_t year = 1970;
  unsigned month = 1;
  unsigned day = 1;

  bool operator==(const CivilDate& other) const = default;
};

CivilDate CivilFromDays(int64_t days);
/// A day past the month's end runs on into the next month.
int64_t DaysFromCivil(const CivilDate& date);

}  // namespace calve::format
