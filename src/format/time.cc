#include <fmt/format.h>

#include <chrono>
#include <utility>

#include "format/literal_text.h"
#include "format/time_units.h"

namespace calve::format {
namespace {

// <chrono> stops at the year 32767 and Iceberg does not, but the calendar repeats.
constexpr int64_t kYearsPerCycle = 400;
constexpr int64_t kDaysPerCycle = 146097;

// Takes a text apart from the front. After one mismatch, `finished` is false for good.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : rest_(text) {}

  bool at_end() const { return rest_.empty(); }
  bool finished() const { return ok_ && at_end(); }
  void Require(bool condition) { ok_ = ok_ && condition; }

  bool Take(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  int64_t Digits(int fewest, int most, int* count = nullptr) {
    int64_t value = 0;
    int taken = 0;
    for (; taken < most && !at_end() && rest_[0] >= '0' && rest_[0] <= '9'; ++taken) {
      value = value * 10 + (rest_[0] - '0');
      rest_.remove_prefix(1);
    }
    Require(taken >= fewest);
    if (count != nullptr) *count = taken;
    return value;
  }

  int64_t TwoDigits(int64_t least, int64_t greatest) {
    const int64_t value = Digits(2, 2);
    Require(value >= least && value <= greatest);
    return value;
  }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

int64_t TakeDate(Cursor& in) {
  const bool negative = in.Take('-');
  if (!negative) in.Take('+');
  CivilDate date;
  date.year = in.Digits(4, 7) * (negative ? -1 : 1);
  in.Require(in.Take('-'));
  date.month = static_cast<unsigned>(in.TwoDigits(1, 12));
  in.Require(in.Take('-'));
  date.day = static_cast<unsigned>(in.TwoDigits(1, 31));
  if (date.month < 1 || date.month > 12) return 0;
  const int64_t days = DaysFromCivil(date);
  in.Require(CivilFromDays(days) == date && std::in_range<int32_t>(days));
  return days;
}

int64_t TakeTime(Cursor& in) {
  int64_t seconds = in.TwoDigits(0, 23) * kSecondsPerHour;
  in.Require(in.Take(':'));
  seconds += in.TwoDigits(0, 59) * 60;
  if (!in.Take(':')) return seconds * kNanosPerSecond;
  seconds += in.TwoDigits(0, 59);
  int digits = 0;
  const int64_t fraction = in.Take('.') ? in.Digits(1, 9, &digits) : 0;
  return seconds * kNanosPerSecond + fraction * static_cast<int64_t>(PowerOfTen(9 - digits));
}

int32_t TakeOffset(Cursor& in) {
  if (in.Take('Z') || in.Take('z')) return 0;
  const bool negative = in.Take('-');
  in.Require(negative || in.Take('+'));
  int64_t seconds = in.TwoDigits(0, 18) * kSecondsPerHour;
  if (in.Take(':') || !in.at_end()) seconds += in.TwoDigits(0, 59) * 60;
  return static_cast<int32_t>(negative ? -seconds : seconds);
}

template <typename Value>
std::optional<Value> ParseAll(std::string_view text, Value (*take)(Cursor&)) {
  Cursor in(text);
  const Value value = take(in);
  return in.finished() ? std::optional(value) : std::nullopt;
}

DateTime TakeDateTime(Cursor& in) {
  DateTime time;
  time.local_nanos = Int128{TakeDate(in)} * kSecondsPerDay * kNanosPerSecond;
  if (in.Take('T') || in.Take('t') || in.Take(' ')) time.local_nanos += TakeTime(in);
  if (!in.at_end()) {
    in.Take(' ');
    time.offset_seconds = TakeOffset(in);
  }
  return time;
}

std::string FormatClock(int64_t units, int64_t per_second) {
  const int64_t seconds = FloorDiv(units, per_second);
  std::string text =
      fmt::format("{:02}:{:02}:{:02}", seconds / kSecondsPerHour, seconds / 60 % 60, seconds % 60);
  if (const int64_t fraction = FloorMod(units, per_second); fraction != 0) {
    text += fmt::format(".{:09}", fraction * (kNanosPerSecond / per_second));
    text.erase(text.find_last_not_of('0') + 1);
  }
  return text;
}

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

std::optional<int64_t> ParseDate(std::string_view text) { return ParseAll(text, TakeDate); }
std::optional<int64_t> ParseTimeNanos(std::string_view text) { return ParseAll(text, TakeTime); }
std::optional<int32_t> ParseUtcOffset(std::string_view text) { return ParseAll(text, TakeOffset); }
std::optional<DateTime> ParseDateTime(std::string_view text) {
  return ParseAll(text, TakeDateTime);
}

std::string FormatDate(int64_t days) {
  const CivilDate date = CivilFromDays(days);
  if (date.year < 0 || date.year > 9999) {
    return fmt::format("{:+05}-{:02}-{:02}", date.year, date.month, date.day);
  }
  return fmt::format("{:04}-{:02}-{:02}", date.year, date.month, date.day);
}

std::string FormatTime(int64_t micros) { return FormatClock(micros, kMicrosPerSecond); }

std::string FormatTimestamp(const Type& type, int64_t value) {
  const int64_t per_day = kSecondsPerDay * UnitsPerSecond(type);
  return fmt::format("{}T{}{}", FormatDate(FloorDiv(value, per_day)),
                     FormatClock(FloorMod(value, per_day), UnitsPerSecond(type)),
                     type.is_zoned() ? "+00:00" : "");
}

}  // namespace calve::format
