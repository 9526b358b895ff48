#include "expr/constant.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "format/literal_text.h"

namespace calve::expr {
namespace {

using format::Int128;
using format::kNanosPerSecond;
using Kind = Constant::Kind;

// As many days as a date column can hold, either side of 1970.
constexpr int64_t kMaxDays = int64_t{1} << 31;

struct Unit {
  std::string_view name;
  int64_t months = 0;
  int64_t days = 0;
  int64_t nanos = 0;
};

constexpr Unit kUnits[] = {
    {.name = "year", .months = 12},
    {.name = "quarter", .months = 3},
    {.name = "month", .months = 1},
    {.name = "week", .days = 7},
    {.name = "day", .days = 1},
    {.name = "hour", .nanos = format::kSecondsPerHour * kNanosPerSecond},
    {.name = "minute", .nanos = 60 * kNanosPerSecond},
    {.name = "second", .nanos = kNanosPerSecond},
    {.name = "millisecond", .nanos = 1000 * kNanosPerMicro},
    {.name = "microsecond", .nanos = kNanosPerMicro},
    {.name = "nanosecond", .nanos = 1},
};

const Unit* FindUnit(std::string_view word) {
  std::string name = AsciiLower(word);
  if (name.ends_with('s')) name.pop_back();
  const Unit* unit = std::ranges::find(kUnits, name, &Unit::name);
  return unit == std::end(kUnits) ? nullptr : unit;
}

// Takes the characters up to the first that is, or is not, among `characters`, and any blanks.
std::string_view TakeRun(std::string_view& text, std::string_view characters, bool among) {
  const size_t end = among ? text.find_first_not_of(characters) : text.find_first_of(characters);
  const std::string_view run = text.substr(0, end);
  text = TrimBlanks(text.substr(run.size()));
  return run;
}

std::optional<Constant> ReadInterval(std::string_view text) {
  constexpr int32_t kFractionDigits = 9;
  const Int128 one = format::PowerOfTen(kFractionDigits);
  const Int128 most = format::PowerOfTen(25);
  Constant interval{.kind = Kind::kInterval};
  do {
    const auto number = format::ParseDecimal(TakeRun(text, "+-.0123456789", true));
    const Unit* unit = FindUnit(TakeRun(text, " ", false));
    const auto amount = number ? format::Rescale(*number, kFractionDigits) : std::nullopt;
    if (!amount || unit == nullptr || *amount > most || *amount < -most) return std::nullopt;
    // A fraction of a month or a day has no one length.
    if ((unit->nanos == 0 ? *amount : *amount * unit->nanos) % one != 0) return std::nullopt;
    interval.months += *amount / one * unit->months;
    interval.days += *amount / one * unit->days;
    interval.nanos += *amount * unit->nanos / one;
  } while (!text.empty());
  return interval;
}

Result<Constant> ReadTimestamp(std::string_view text) {
  if (const auto time = format::ParseDateTime(text)) {
    const Int128 offset = Int128{time->offset_seconds.value_or(0)} * kNanosPerSecond;
    return Constant{.kind = time->offset_seconds ? Kind::kInstant : Kind::kLocalTimestamp,
                    .nanos = time->local_nanos - offset};
  }
  const size_t blank = text.rfind(' ');
  const auto time = format::ParseDateTime(text.substr(0, blank));
  if (!time || time->offset_seconds || text.find_first_of("0123456789", blank) == blank + 1) {
    return Status::Invalid("'", text, "' is not a date or a timestamp, such as '2024-01-31' or ",
                           "'2024-01-31 23:59:00+01:00'");
  }
  ARROW_ASSIGN_OR_RAISE(const TimeZone zone, TimeZone::Make(text.substr(blank + 1)));
  return Constant{.kind = Kind::kInstant, .nanos = zone.ToInstant(time->local_nanos)};
}

Status CheckDays(Int128 days) {
  if (days >= -kMaxDays && days <= kMaxDays) return Status::OK();
  return Status::Invalid("the date is out of range");
}

// The 31st goes to the last day of a shorter month.
Result<Int128> MoveByCalendar(Int128 local, const Constant& interval) {
  ARROW_RETURN_NOT_OK(CheckDays(interval.months));
  ARROW_RETURN_NOT_OK(CheckDays(interval.days));
  const Int128 clock = format::FloorMod(local, kNanosPerDay);
  const format::CivilDate from =
      format::CivilFromDays(static_cast<int64_t>((local - clock) / kNanosPerDay));
  const auto first_of = [&](int64_t months_on) {
    const int64_t month = from.year * 12 + from.month - 1 + months_on;
    return format::DaysFromCivil(
        {format::FloorDiv(month, 12), static_cast<unsigned>(format::FloorMod(month, 12)) + 1, 1});
  };
  const auto months = static_cast<int64_t>(interval.months);
  const Int128 day =
      std::min(first_of(months) + from.day, first_of(months + 1)) - 1 + interval.days;
  ARROW_RETURN_NOT_OK(CheckDays(day));
  return day * kNanosPerDay + clock;
}

Result<Constant> Move(Constant moment, const Constant& interval, const TimeZone& zone) {
  if (interval.months != 0 || interval.days != 0) {
    ARROW_ASSIGN_OR_RAISE(const Int128 local, MoveByCalendar(moment.LocalNanos(zone), interval));
    moment.nanos = moment.kind == Kind::kInstant ? zone.ToInstant(local) : local;
  }
  moment.nanos += interval.nanos;
  if (moment.kind == Kind::kDate && interval.nanos != 0) moment.kind = Kind::kLocalTimestamp;
  ARROW_RETURN_NOT_OK(CheckDays(moment.nanos / kNanosPerDay));
  return moment;
}

}  // namespace

std::string_view Constant::KindName() const {
  static constexpr std::array<std::string_view, static_cast<size_t>(Kind::kInterval) + 1> kNames = {
      "NULL",   "a boolean", "a number",    "a string",    "a binary value", "a uuid",
      "a time", "a date",    "a timestamp", "a timestamp", "an interval"};
  return kNames[static_cast<size_t>(kind)];
}

Int128 Constant::LocalNanos(const TimeZone& zone) const {
  return kind == Kind::kInstant ? zone.ToLocal(nanos) : nanos;
}

Int128 Constant::InstantNanos(const TimeZone& zone) const {
  return kind == Kind::kInstant ? nanos : zone.ToInstant(nanos);
}

Result<Constant> ReadConstant(Kind kind, std::string_view text) {
  text = TrimBlanks(text);
  std::string_view example;
  switch (kind) {
    case Kind::kNumber:
      return Constant{kind, std::string(text)};
    case Kind::kBytes:
      if (auto bytes = format::ParseHex(text)) return Constant{kind, std::move(*bytes)};
      example = "00ff";
      break;
    case Kind::kUuid:
      if (auto bytes = format::ParseUuid(text)) return Constant{kind, std::move(*bytes)};
      example = "0a1b2c3d-0000-4000-8000-00000000cafe";
      break;
    case Kind::kTime:
      if (const auto nanos = format::ParseTimeNanos(text)) return Constant{kind, {}, *nanos};
      example = "23:59:00.5";
      break;
    case Kind::kDate:
      if (const auto days = format::ParseDate(text)) {
        return Constant{kind, {}, Int128{*days} * kNanosPerDay};
      }
      example = "2024-01-31";
      break;
    case Kind::kInterval:
      if (auto interval = ReadInterval(text)) return std::move(*interval);
      example = "1 day 2.5 hours";
      break;
    default:
      return ReadTimestamp(text);
  }
  return Status::Invalid("'", text, "' is not ", Constant{kind}.KindName(), ", such as '", example,
                         "'");
}

bool IsIntervalUnit(std::string_view word) { return FindUnit(word) != nullptr; }

Result<Constant> Negate(Constant constant) {
  if (constant.kind == Kind::kNumber) {
    constant.text = constant.text.starts_with('-') ? constant.text.substr(1) : "-" + constant.text;
  } else if (constant.kind != Kind::kInterval && constant.kind != Kind::kNull) {
    return Status::Invalid("cannot subtract or negate ", constant.KindName());
  }
  constant.nanos = -constant.nanos;
  constant.months = -constant.months;
  constant.days = -constant.days;
  return constant;
}

Result<Constant> Add(Constant left, Constant right, const TimeZone& zone) {
  if (left.kind == Kind::kNull || right.kind == Kind::kNull) return Constant{};
  if (left.kind == Kind::kInterval || right.kind == Kind::kDate) std::swap(left, right);
  if (left.kind == Kind::kDate && right.kind == Kind::kNumber) {
    ARROW_ASSIGN_OR_RAISE(right, ReadConstant(Kind::kInterval, right.text + " days"));
  }
  if (right.kind == Kind::kInterval) {
    if (left.kind == Kind::kString) {
      ARROW_ASSIGN_OR_RAISE(left, ReadConstant(Kind::kLocalTimestamp, left.text));
    }
    if (left.is_moment()) return Move(std::move(left), right, zone);
    if (left.kind == Kind::kTime) {
      return Constant{left.kind, {}, format::FloorMod(left.nanos + right.nanos, kNanosPerDay)};
    }
    if (left.kind == Kind::kInterval) {
      return Constant{left.kind,
                      {},
                      left.nanos + right.nanos,
                      left.months + right.months,
                      left.days + right.days};
    }
  }
  return Status::Invalid("arithmetic is for dates, times and intervals, not for ", left.KindName(),
                         " and ", right.KindName(), "; a date goes in quotes, as in '2024-01-31'");
}

}  // namespace calve::expr
