#include "expr/time_zone.h"

// Arrow builds its copy of the library this way, and the classes' layout depends on it.
#define USE_OS_TZDB 1
#include <arrow/vendored/datetime.h>

#include <algorithm>
#include <chrono>
#include <exception>

#include "format/literal_text.h"
#include "format/text.h"
#include "format/time_units.h"

namespace calve::expr {
namespace {

namespace date = arrow_vendored::date;
using format::Int128;

// Zone files spell out a standing daylight saving rule up to this year, and the library reads no
// further.
constexpr int64_t kLastListedYear = 2037;

int64_t YearOf(int64_t seconds) {
  return format::CivilFromDays(format::FloorDiv(seconds, format::kSecondsPerDay)).year;
}

// The same date and time in the last listed year that has the same calendar.
int64_t InListedYear(int64_t seconds) {
  const auto start = [](int64_t year) { return format::DaysFromCivil({year, 1, 1}); };
  const auto length = [&](int64_t year) { return start(year + 1) - start(year); };
  const int64_t year = YearOf(seconds);
  int64_t twin = kLastListedYear;
  while ((start(year) - start(twin)) % 7 != 0 || length(year) != length(twin)) --twin;
  return seconds - (start(year) - start(twin)) * format::kSecondsPerDay;
}

date::sys_info PeriodAt(const date::time_zone& zone, int64_t seconds, bool is_local) {
  // The library counts years in 16 bits; this is about 25,000 of them.
  constexpr int64_t kFarthest = 800'000'000'000;
  const std::chrono::seconds time(std::clamp(seconds, -kFarthest, kFarthest));
  return is_local ? zone.get_info(date::local_seconds(time)).first
                  : zone.get_info(date::sys_seconds(time));
}

}  // namespace

Result<TimeZone> TimeZone::Make(std::string_view name) {
  TimeZone zone;
  if (format::AsciiLower(name) == "utc") return zone;
  if (const std::optional<int32_t> offset = format::ParseUtcOffset(name)) {
    zone.offset_seconds_ = *offset;
    return zone;
  }
  try {
    // The first look-up reads the zone's file; later ones cannot fail.
    PeriodAt(*date::locate_zone(name), 0, false);
  } catch (const std::exception& error) {
    return Status::Invalid("unknown time zone '", name, "' (", error.what(),
                           "); give a name such as Europe/Paris, which needs the tzdata package, "
                           "or an offset such as +01:00");
  }
  zone.name_ = name;
  return zone;
}

Int128 TimeZone::ToInstant(Int128 local) const { return local - OffsetNanos(local, true); }

Int128 TimeZone::ToLocal(Int128 instant) const { return instant + OffsetNanos(instant, false); }

Int128 TimeZone::OffsetNanos(Int128 time, bool is_local) const {
  using format::kNanosPerSecond;
  if (name_.empty()) return Int128{offset_seconds_} * kNanosPerSecond;
  const auto seconds =
      static_cast<int64_t>((time - format::FloorMod(time, kNanosPerSecond)) / kNanosPerSecond);
  const date::time_zone& zone = *date::locate_zone(name_);
  date::sys_info period = PeriodAt(zone, seconds, is_local);
  if (YearOf(seconds) > kLastListedYear &&
      YearOf(period.begin.time_since_epoch().count()) >= kLastListedYear &&
      YearOf(period.begin.time_since_epoch().count()) <= kLastListedYear + 1) {
    period = PeriodAt(zone, InListedYear(seconds), is_local);
  }
  return Int128{period.offset.count()} * kNanosPerSecond;
}

}  // namespace calve::expr
