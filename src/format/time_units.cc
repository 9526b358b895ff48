#include "format/time_units.h"

#include <chrono>

namespace calve::format {
namespace {

// <chrono> stops at the year 32767 and Iceberg does not, but the calendar repeats.
constexpr int64_t kYearsPerCycle = 400;
constexpr int64_t kDaysPerCycle = 146097;

}  // namespace

CivilDate CivilFromDays(int64_t days) {
  const std::chrono::year_month_day date{
      std::chrono::sys_days(std::chrono::days(FloorMod(days, kDaysPerCycle)))};
  return {static_cast<int>(date.year()) + FloorDiv(days, kDaysPerCycle) * kYearsPerCycle,
          static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day())};
}

int64_t DaysFromCivil(const CivilDate& date) {
  const std::chrono::year year(static_cast<int>(FloorMod(date.year, kYearsPerCycle)));
  const std::chrono::sys_days day(year / std::chrono::month(date.month) /
                                  std::chrono::day(date.day));
  return day.time_since_epoch().count() + FloorDiv(date.year, kYearsPerCycle) * kDaysPerCycle;
}

}  // namespace calve::format
