#include "expr/time_zone.h"

// Arrow's own zone library passes over the standing rule at the end of a zone file, which on some
// systems is all that tells of recent years' daylight saving.
#include <absl/time/time.h>

#include <algorithm>

#include "base/text.h"
#include "format/literal_text.h"
#include "format/time_units.h"

namespace calve::expr {

using format::Int128;

namespace {

// The library would open any path, such as that of a pipe, and a filter may come from a stranger.
bool IsZoneName(std::string_view name) {
  constexpr std::string_view kAllowed =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789/_+-";
  return !name.starts_with('/') && name.find_first_not_of(kAllowed) == std::string_view::npos;
}

}  // namespace

Result<TimeZone> TimeZone::Make(std::string_view name) {
  TimeZone zone;
  if (AsciiLower(name) == "utc") return zone;
  if (const std::optional<int32_t> offset = format::ParseUtcOffset(name)) {
    zone.offset_seconds_ = *offset;
    return zone;
  }
  if (absl::TimeZone rules; !IsZoneName(name) || !absl::LoadTimeZone(std::string(name), &rules)) {
    return Status::Invalid("unknown time zone '", name,
                           "'; give a name such as Europe/Paris, which needs the tzdata package, "
                           "or an offset such as +01:00");
  }
  zone.name_ = name;
  return zone;
}

Int128 TimeZone::ToInstant(Int128 local) const { return local - OffsetNanos(local, true); }

Int128 TimeZone::ToLocal(Int128 instant) const { return instant + OffsetNanos(instant, false); }

UtcOffset TimeZone::Offsets() const {
  return [zone = *this](int64_t seconds) {
    const Int128 nanos = zone.OffsetNanos(Int128{seconds} * format::kNanosPerSecond, false);
    return static_cast<int64_t>(nanos / format::kNanosPerSecond);
  };
}

Int128 TimeZone::OffsetNanos(Int128 time, bool is_local) const {
  using format::kNanosPerSecond;
  if (name_.empty()) return Int128{offset_seconds_} * kNanosPerSecond;
  // Past any time that a column can hold.
  constexpr Int128 kFarthest = 1'000'000'000'000'000;
  const auto seconds = static_cast<int64_t>(std::clamp<Int128>(
      (time - format::FloorMod(time, kNanosPerSecond)) / kNanosPerSecond, -kFarthest, kFarthest));
  // `Make` has loaded it, and the library keeps it.
  absl::TimeZone rules;
  absl::LoadTimeZone(name_, &rules);
  const int64_t offset =
      is_local
          ? seconds - absl::ToUnixSeconds(rules.At(absl::CivilSecond(1970, 1, 1) + seconds).pre)
          : rules.At(absl::FromUnixSeconds(seconds)).offset;
  return Int128{offset} * kNanosPerSecond;
}

}  // namespace calve::expr
