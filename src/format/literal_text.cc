#include "format/literal_text.h"

#include <arrow/util/string.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "format/time_units.h"

namespace calve::format {
namespace {

constexpr std::array<size_t, 4> kUuidDashes = {8, 13, 18, 23};

bool HasAtMostDigits(Int128 value, int32_t digits) {
  return value < PowerOfTen(digits) && value > -PowerOfTen(digits);
}

std::optional<Literal> FromNanos(const Type& type, Int128 nanos) {
  const int64_t per_unit = kNanosPerSecond / UnitsPerSecond(type);
  const Int128 units = nanos / per_unit;
  if (nanos % per_unit != 0 || units != static_cast<int64_t>(units)) return std::nullopt;
  return Literal::Integer(static_cast<int64_t>(units));
}

std::optional<Literal> DecimalFromText(const Type& type, std::string_view text) {
  const std::optional<DecimalNumber> number = ParseDecimal(text);
  const std::optional<Int128> unscaled = number ? Rescale(*number, type.scale) : std::nullopt;
  if (!unscaled || !HasAtMostDigits(*unscaled, type.precision)) return std::nullopt;
  return Literal::Decimal(*unscaled);
}

template <typename Value, typename Make>
std::optional<Literal> Wrap(std::optional<Value> value, Make make) {
  if (!value) return std::nullopt;
  return make(std::move(*value));
}

std::string ItemsToText(const Type& type, const std::vector<Literal>& items) {
  std::string text = type.id == TypeId::kList ? "[" : "{";
  for (size_t i = 0; i < items.size(); ++i) {
    const Field& field = type.fields[i % type.fields.size()];
    if (i > 0) text += type.id == TypeId::kMap && i % 2 == 1 ? ": " : ", ";
    if (type.id == TypeId::kStruct) text += field.name + ": ";
    text += LiteralToText(*field.type, items[i]);
  }
  return text + (type.id == TypeId::kList ? "]" : "}");
}

}  // namespace

Int128 PowerOfTen(int32_t exponent) {
  Int128 power = 1;
  for (int32_t i = 0; i < exponent; ++i) power *= 10;
  return power;
}

std::optional<DecimalNumber> ParseDecimal(std::string_view text) {
  int64_t scale = 0;
  if (const size_t e = text.find_first_of("eE"); e != std::string_view::npos) {
    std::string_view exponent_text = text.substr(e + 1);
    if (exponent_text.starts_with('+') && !exponent_text.starts_with("+-"))
      exponent_text.remove_prefix(1);
    const std::optional<int16_t> exponent = ParseNumber<int16_t>(exponent_text);
    if (!exponent) return std::nullopt;
    scale = -*exponent;
    text = text.substr(0, e);
  }
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  if (text.empty() || text == ".") return std::nullopt;

  const Int128 full = PowerOfTen(kMaxDigits - 1);
  Int128 unscaled = 0;
  bool in_fraction = false;
  for (const char c : text) {
    if (c == '.' && !in_fraction) {
      in_fraction = true;
    } else if (c >= '0' && c <= '9' && unscaled < full) {
      unscaled = unscaled * 10 + (c - '0');
      scale += in_fraction ? 1 : 0;
    } else if (c == '0') {
      scale -= in_fraction ? 0 : 1;
    } else {
      return std::nullopt;
    }
  }
  if (scale != static_cast<int32_t>(scale)) return std::nullopt;
  return DecimalNumber{negative ? -unscaled : unscaled, static_cast<int32_t>(scale)};
}

std::optional<Int128> Rescale(DecimalNumber number, int32_t scale) {
  if (number.unscaled == 0) return 0;
  const int64_t wide_shift = int64_t{scale} - number.scale;
  if (std::abs(wide_shift) > kMaxDigits) return std::nullopt;
  const auto shift = static_cast<int32_t>(wide_shift);
  if (shift < 0) {
    if (number.unscaled % PowerOfTen(-shift) != 0) return std::nullopt;
    return number.unscaled / PowerOfTen(-shift);
  }
  if (!HasAtMostDigits(number.unscaled, kMaxDigits - shift)) return std::nullopt;
  return number.unscaled * PowerOfTen(shift);
}

std::string FormatDecimal(Int128 unscaled, int32_t scale) {
  std::string text = fmt::format("{}", unscaled);
  if (scale < 0) return fmt::format("{}E+{}", text, -scale);
  if (scale == 0) return text;
  const size_t sign = unscaled < 0 ? 1 : 0;
  const auto places = static_cast<size_t>(scale);
  if (text.size() - sign <= places) text.insert(sign, places + 1 + sign - text.size(), '0');
  return text.insert(text.size() - places, 1, '.');
}

std::optional<std::string> ParseHex(std::string_view text) {
  if (text.size() % 2 != 0) return std::nullopt;
  std::string bytes(text.size() / 2, '\0');
  for (size_t i = 0; i < bytes.size(); ++i) {
    const char* pair = &text[2 * i];
    uint8_t byte = 0;
    if (std::from_chars(pair, pair + 2, byte, 16).ptr != pair + 2) return std::nullopt;
    bytes[i] = static_cast<char>(byte);
  }
  return bytes;
}

std::string FormatHex(std::string_view bytes) { return arrow::HexEncode(bytes); }

std::optional<std::string> ParseUuid(std::string_view text) {
  if (text.size() != 36 ||
      !std::ranges::all_of(kUuidDashes, [&](size_t at) { return text[at] == '-'; })) {
    return std::nullopt;
  }
  std::string digits(text);
  if (std::erase(digits, '-') != kUuidDashes.size()) return std::nullopt;
  return ParseHex(digits);
}

std::string FormatUuid(std::string_view bytes) {
  std::string text = AsciiLower(FormatHex(bytes));
  if (bytes.size() != 16) return text;
  for (const size_t at : kUuidDashes) text.insert(at, 1, '-');
  return text;
}

std::optional<Literal> LiteralFromText(const Type& type, std::string_view text) {
  if (type.is_timestamp()) {
    const std::optional<DateTime> time = ParseDateTime(text);
    if (!time) return std::nullopt;
    const int64_t offset = time->offset_seconds.value_or(0);
    if (offset != 0 && !type.is_zoned()) return std::nullopt;
    return FromNanos(type, time->local_nanos - Int128{offset} * kNanosPerSecond);
  }
  switch (type.id) {
    case TypeId::kBoolean: {
      const std::string word = AsciiLower(text);
      if (word != "true" && word != "false") return std::nullopt;
      return Literal::Boolean(word == "true");
    }
    case TypeId::kInt:
      return Wrap(ParseNumber<int32_t>(text), Literal::Integer);
    case TypeId::kLong:
      return Wrap(ParseNumber<int64_t>(text), Literal::Integer);
    case TypeId::kFloat:
      return Wrap(ParseNumber<float>(text), Literal::Real);
    case TypeId::kDouble:
      return Wrap(ParseNumber<double>(text), Literal::Real);
    case TypeId::kDecimal:
      return DecimalFromText(type, text);
    case TypeId::kDate:
      return Wrap(ParseDate(text), Literal::Integer);
    case TypeId::kTime:
      return Wrap(ParseTimeNanos(text), [&](int64_t nanos) { return FromNanos(type, nanos); });
    case TypeId::kString:
      return Literal::Bytes(std::string(text));
    case TypeId::kUuid:
      return Wrap(ParseUuid(text), Literal::Bytes);
    case TypeId::kFixed:
      if (text.size() != 2 * static_cast<size_t>(type.length)) return std::nullopt;
      [[fallthrough]];
    case TypeId::kBinary:
      return Wrap(ParseHex(text), Literal::Bytes);
    default:
      return std::nullopt;
  }
}

// Goes by what the literal holds, since an unknown transform's values can be of any kind.
std::string LiteralToText(const Type& type, const Literal& value) {
  if (value.is_null()) return "null";
  if (value.is_boolean()) return value.boolean() ? "true" : "false";
  if (value.is_decimal()) return FormatDecimal(value.decimal(), type.scale);
  if (value.is_real()) {
    return type.id == TypeId::kFloat ? FormatReal(static_cast<float>(value.real()))
                                     : FormatReal(value.real());
  }
  if (value.is_integer()) {
    if (type.is_timestamp()) return FormatTimestamp(type, value.integer());
    if (type.id == TypeId::kDate) return FormatDate(value.integer());
    if (type.id == TypeId::kTime) return FormatTime(value.integer());
    return std::to_string(value.integer());
  }
  if (value.is_bytes()) {
    // The only values of unknown type are those of partitions, which are held as text.
    if (type.id == TypeId::kString || type.id == TypeId::kUnknown) return value.bytes();
    return type.id == TypeId::kUuid ? FormatUuid(value.bytes()) : FormatHex(value.bytes());
  }
  return ItemsToText(type, value.items());
}

}  // namespace calve::format
