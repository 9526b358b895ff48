#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "expr/time_zone.h"
#include "format/time_units.h"

namespace calve::expr {

inline constexpr int64_t kNanosPerMicro = format::kNanosPerSecond / format::kMicrosPerSecond;
inline constexpr int64_t kNanosPerDay = format::kSecondsPerDay * format::kNanosPerSecond;

/// A value as it was written, exact, before a column gives it a type. A plain value.
struct Constant {
  enum class Kind : uint8_t {
    kNull,
    kBoolean,
    kNumber,
    kString,
    kBytes,
    kUuid,
    kTime,
    kDate,
    kLocalTimestamp,
    kInstant,
    kInterval,
  };

  Kind kind = Kind::kNull;
  /// A number's or a boolean's spelling; or the bytes of a string, a binary value or a uuid.
  std::string text;
  /// Since midnight for a time, since 1970 for a moment, and the exact part of an interval.
  format::Int128 nanos = 0;
  /// The parts of an interval whose length depends on the calendar.
  format::Int128 months = 0;
  format::Int128 days = 0;

  bool is_moment() const { return kind >= Kind::kDate && kind <= Kind::kInstant; }
  /// Such as "a number", for messages.
  std::string_view KindName() const;

  /// Of a moment; `zone` stands in for what it lacks.
  format::Int128 LocalNanos(const TimeZone& zone) const;
  format::Int128 InstantNanos(const TimeZone& zone) const;
};

/// Reads `text` as bytes (in hex), a uuid, a time, a date or an interval such as `1 day 2 hours`.
/// Either kind of timestamp gives an instant where the text names an offset or a zone, and a local
/// timestamp where it does not. A number is checked only once a column gives it a type.
Result<Constant> ReadConstant(Constant::Kind kind, std::string_view text);

/// Whether this is a word such as `day` or `HOURS`.
bool IsIntervalUnit(std::string_view word);

/// Of a number or an interval.
Result<Constant> Negate(Constant constant);

/// A moment, a time or an interval plus an interval, or a date plus a number of days. Months and
/// days move an instant by the calendar of `zone`.
Result<Constant> Add(Constant left, Constant right, const TimeZone& zone);

}  // namespace calve::expr
