#pragma once

#include <cstdint>
#include <string_view>

#include "format/literal.h"
#include "output/text_buffer.h"

// The text of single values, the same in every text format. None of it needs escaping, and none
// is quoted here. Thread-safe.
namespace calve::output {

void AppendInteger(int64_t value, TextBuffer& out);
void AppendInteger(uint64_t value, TextBuffer& out);

/// The fewest digits that read back the same, with a point or an exponent; or `NaN`, `Infinity`
/// or `-Infinity`.
void AppendReal(float value, TextBuffer& out);
void AppendReal(double value, TextBuffer& out);

/// With `scale` digits after the point, and no exponent.
void AppendDecimal(format::Int128 unscaled, int scale, TextBuffer& out);
/// The same, from the unscaled value's sign and digits.
void AppendDecimal(std::string_view unscaled, int scale, TextBuffer& out);

/// ISO 8601. A year before 0 or after 9999 has a sign.
void AppendDate(int64_t days, TextBuffer& out);
/// A tick is a second divided by ten to the power `digits`, which is 0, 3, 6 or 9.
void AppendTime(int64_t ticks, int digits, TextBuffer& out);
void AppendTimestamp(int64_t ticks, int digits, bool is_utc, TextBuffer& out);
/// As `P1M2DT3.000S`, each part with its own sign.
void AppendInterval(int32_t months, int32_t days, int64_t ticks, int digits, TextBuffer& out);

void AppendHex(std::string_view bytes, TextBuffer& out);
/// From 16 bytes.
void AppendUuid(std::string_view bytes, TextBuffer& out);

}  // namespace calve::output
