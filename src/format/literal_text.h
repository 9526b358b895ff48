#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "format/type.h"

// Values to and from text. Every parser gives nothing unless the whole text is such a value.
namespace calve::format {

/// `2017-11-16`, as days since 1970. A year outside 0 to 9999 has a sign.
std::optional<int64_t> ParseDate(std::string_view text);
std::string FormatDate(int64_t days);

/// `22:31`, `22:31:08` or `22:31:08.123456789`, as nanoseconds since midnight.
std::optional<int64_t> ParseTimeNanos(std::string_view text);
/// Leaves out the fraction's trailing zeros.
std::string FormatTime(int64_t micros);

/// `Z`, `+01`, `-0130` or `+01:30`, as seconds east of UTC.
std::optional<int32_t> ParseUtcOffset(std::string_view text);

struct DateTime {
  /// What the clock read, as nanoseconds since it read 1970-01-01 00:00. No offset is applied.
  Int128 local_nanos = 0;
  /// Seconds east of UTC, where the text names an offset.
  std::optional<int32_t> offset_seconds;
};

/// A date; then optionally `T` or a blank and a time; then optionally an offset.
std::optional<DateTime> ParseDateTime(std::string_view text);
/// `2017-11-16T22:31:08.123`, with `+00:00` where the timestamp type is zoned.
std::string FormatTimestamp(const Type& type, int64_t value);

/// The number `unscaled` times ten to the power of minus `scale`.
struct DecimalNumber {
  Int128 unscaled = 0;
  int32_t scale = 0;
};

/// `-14.20` or `2E+20`, of at most 38 significant digits.
std::optional<DecimalNumber> ParseDecimal(std::string_view text);
/// The unscaled value at another scale; nothing where that would round, or pass 38 digits.
std::optional<Int128> Rescale(DecimalNumber number, int32_t scale);
std::string FormatDecimal(Int128 unscaled, int32_t scale);
/// `exponent` is from 0 to 38.
Int128 PowerOfTen(int32_t exponent);

/// Either letter case in; 16 bytes.
std::optional<std::string> ParseUuid(std::string_view text);
std::string FormatUuid(std::string_view bytes);

/// Either letter case in, upper case out.
std::optional<std::string> ParseHex(std::string_view text);
std::string FormatHex(std::string_view bytes);

/// A primitive, from the forms above; fixed and binary are hex. A timestamp with no offset is UTC.
/// Nothing where the type cannot hold the value exactly, though a float or a double is rounded.
std::optional<Literal> LiteralFromText(const Type& type, std::string_view text);

/// For people, and for a primitive what `LiteralFromText` reads. Strings are not quoted; null is
/// `null`; nested values look like `{a: 1}` and `[1, 2]`.
std::string LiteralToText(const Type& type, const Literal& value);

}  // namespace calve::format
