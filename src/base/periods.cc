#include "base/periods.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <string>

#include "base/text.h"

namespace calve {
namespace {

constexpr int64_t kDay = 86'400;

Readings MonthsAround(unsigned length, int64_t reading) {
  using namespace std::chrono;
  const year_month_day day(floor<days>(sys_seconds(seconds(reading))));
  const unsigned first = (static_cast<unsigned>(day.month()) - 1) / length * length + 1;
  const year_month_day start = day.year() / month(first) / 1;
  const auto count = [](year_month_day date) {
    return sys_seconds(sys_days(date)).time_since_epoch().count();
  };
  return {count(start), count(start + months(length))};
}

Readings SecondsAround(int64_t length, int64_t reading, int64_t origin = 0) {
  const int64_t start = reading - ((reading - origin) % length + length) % length;
  return {start, start + length};
}

}  // namespace

std::optional<Period> PeriodNamed(std::string_view word) {
  static constexpr std::array<std::string_view, 8> kNames = {"year", "quarter", "month",  "week",
                                                             "day",  "hour",    "minute", "second"};
  std::string name = AsciiLower(word);
  if (name.ends_with('s')) name.pop_back();
  const auto* found = std::ranges::find(kNames, name);
  if (found == kNames.end()) return std::nullopt;
  return static_cast<Period>(found - kNames.begin());
}

Readings PeriodAround(Period period, int64_t reading) {
  switch (period) {
    case Period::kYear:
      return MonthsAround(12, reading);
    case Period::kQuarter:
      return MonthsAround(3, reading);
    case Period::kMonth:
      return MonthsAround(1, reading);
    case Period::kWeek:
      // 1970 began on a Thursday.
      return SecondsAround(7 * kDay, reading, -3 * kDay);
    case Period::kDay:
      return SecondsAround(kDay, reading);
    case Period::kHour:
      return SecondsAround(3600, reading);
    default:
      return SecondsAround(period == Period::kMinute ? 60 : 1, reading);
  }
}

std::optional<Readings> YearNumbered(int64_t year) {
  constexpr int64_t kMeanYear = 31'556'952;
  constexpr int64_t kReach = kFarthestSecond / kMeanYear - 1;
  if (year < 1970 - kReach || year > 1970 + kReach) return std::nullopt;
  return PeriodAround(Period::kYear, (year - 1970) * kMeanYear + kMeanYear / 2);
}

Readings TruncatedTo(Period period, int64_t reading, bool is_exact) {
  const Readings around = PeriodAround(period, reading);
  return is_exact && around.start == reading ? around : Readings{around.end, around.end};
}

std::vector<Readings> Merged(std::vector<Readings> ranges) {
  std::ranges::sort(ranges, {}, &Readings::start);
  std::vector<Readings> merged;
  for (const Readings& range : ranges) {
    if (range.start == range.end) continue;
    if (merged.empty() || merged.back().end < range.start) merged.push_back(range);
    merged.back().end = std::max(merged.back().end, range.end);
  }
  return merged;
}

Onset OnsetOf(int64_t reading, const UtcOffset& offset) {
  const auto from = [](int64_t instant) { return Onset{instant, instant, instant}; };
  if (!offset) return from(reading);
  // No zone is a day from UTC, or changes its clocks twice in two days.
  int64_t before = reading - kDay;
  int64_t change = reading + kDay;
  const int64_t old_offset = offset(before);
  const int64_t by_old = reading - old_offset;
  const int64_t by_new = reading - offset(change);
  if (by_old == by_new) return from(by_old);
  while (change - before > 1) {
    const int64_t middle = before + (change - before) / 2;
    (offset(middle) == old_offset ? before : change) = middle;
  }
  if (by_old >= change) return from(std::max(change, by_new));
  return by_new > change ? Onset{by_old, change, by_new} : from(by_old);
}

}  // namespace calve
