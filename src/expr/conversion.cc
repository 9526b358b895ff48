#include "expr/conversion.h"

#include <cmath>
#include <limits>
#include <utility>

#include "base/text.h"
#include "format/literal_text.h"

namespace calve::expr {
namespace {

using format::Int128;
using format::kMaxDigits;
using format::Literal;
using format::Type;
using format::TypeId;
using Kind = Constant::Kind;
using Place = Converted::Place;

Status Mismatch(const Constant& constant, const Type& type) {
  return Status::Invalid("cannot compare ", type.ToString(), " with ", constant.KindName());
}

// `amount / unit`, in a type whose values are whole numbers of that unit.
Converted CountUnits(Int128 amount, Int128 unit, const Type& type) {
  const Int128 rest = amount % unit;
  const Int128 whole = amount / unit - (rest < 0 ? 1 : 0);
  const bool decimal = type.id == TypeId::kDecimal;
  const bool narrow = type.id == TypeId::kInt || type.id == TypeId::kDate;
  const Int128 most = decimal  ? format::PowerOfTen(type.precision) - 1
                      : narrow ? std::numeric_limits<int32_t>::max()
                               : std::numeric_limits<int64_t>::max();
  if (whole > most) return {.place = Place::kAboveAll};
  if (whole < -most - (decimal ? 0 : 1)) return {.place = Place::kBelowAll};
  return {decimal ? Literal::Decimal(whole) : Literal::Integer(static_cast<int64_t>(whole)),
          rest == 0 ? Place::kExactly : Place::kJustAbove};
}

// `text` with zeros for its significant digits after the 38th.
std::string CutShort(std::string_view text) {
  std::string cut(text);
  int32_t seen = 0;
  for (char& c : std::span(cut).first(std::min(cut.find_first_of("eE"), cut.size()))) {
    if (c >= (seen == 0 ? '1' : '0') && c <= '9' && ++seen > kMaxDigits) c = '0';
  }
  return cut;
}

Result<Converted> ToExactNumber(std::string_view text, const Type& type) {
  const auto number = format::ParseDecimal(text);
  if (!number) {
    if (const auto real = ParseNumber<double>(text); real && !std::isfinite(*real)) {
      if (std::isnan(*real)) return Converted{Literal::Real(*real)};
      return Converted{.place = *real > 0 ? Place::kAboveAll : Place::kBelowAll};
    }
    const std::string cut = CutShort(text);
    if (!format::ParseDecimal(cut)) return Status::Invalid("'", text, "' is not a number");
    // No type has values so close that another lies between the two.
    ARROW_ASSIGN_OR_RAISE(Converted near, ToExactNumber(cut, type));
    if (near.place != Place::kExactly) return near;
    return Converted{near.value, text.starts_with('-') ? Place::kJustBelow : Place::kJustAbove};
  }
  const int64_t extra_digits = int64_t{number->scale} - type.scale;
  const int sign = number->unscaled < 0 ? -1 : number->unscaled > 0 ? 1 : 0;
  // Any fraction that is less than one unit lies in the same place.
  if (extra_digits > kMaxDigits) return CountUnits(sign, 2, type);
  if (extra_digits >= 0) {
    return CountUnits(number->unscaled, format::PowerOfTen(static_cast<int32_t>(extra_digits)),
                      type);
  }
  const Int128 too_large = sign * format::PowerOfTen(kMaxDigits);
  return CountUnits(format::Rescale(*number, type.scale).value_or(too_large), 1, type);
}

template <typename Real>
Result<Converted> ToReal(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  if (const auto value = ParseNumber<Real>(text)) return Converted{Literal::Real(*value)};
  const auto number = format::ParseDecimal(CutShort(text));
  if (!number) return Status::Invalid("'", text, "' is not a number");
  // It is out of range: so small that it rounds to zero, or else short only of infinity.
  if (number->scale > kMaxDigits) return Converted{Literal::Real(0)};
  constexpr Real kMost = std::numeric_limits<Real>::max();
  return number->unscaled > 0 ? Converted{Literal::Real(kMost), Place::kJustAbove}
                              : Converted{Literal::Real(-kMost), Place::kJustBelow};
}

Result<Converted> ToBoolean(std::string_view text) {
  const std::string word = AsciiLower(text);
  if (word == "true" || word == "1") return Converted{Literal::Boolean(true)};
  if (word == "false" || word == "0") return Converted{Literal::Boolean(false)};
  return Status::Invalid("'", text, "' is neither true nor false");
}

Converted ToFixed(std::string bytes, const Type& type) {
  const auto length = static_cast<size_t>(type.length);
  const Place place = bytes.size() == length  ? Place::kExactly
                      : bytes.size() > length ? Place::kJustAbove
                                              : Place::kJustBelow;
  bytes.resize(length);
  return {Literal::Bytes(std::move(bytes)), place};
}

// A number's or a string's text, read as a value of the type.
Result<Converted> FromText(const Constant& constant, const Type& type, const TimeZone& zone) {
  const std::string_view trimmed = TrimBlanks(constant.text);
  switch (type.id) {
    case TypeId::kBoolean:
      return ToBoolean(trimmed);
    case TypeId::kInt:
    case TypeId::kLong:
    case TypeId::kDecimal:
      return ToExactNumber(trimmed, type);
    case TypeId::kFloat:
      return ToReal<float>(trimmed);
    case TypeId::kDouble:
      return ToReal<double>(trimmed);
    case TypeId::kString:
      return Converted{Literal::Bytes(constant.text)};
    default:
      break;
  }
  const bool is_moment = type.id == TypeId::kDate || type.is_timestamp();
  if (constant.kind == Kind::kNumber) {
    if (!is_moment) return Mismatch(constant, type);
    return Status::Invalid(Mismatch(constant, type).message(),
                           ", which has no unit; write a date such as '2024-01-31'");
  }
  if (type.id == TypeId::kBinary || type.id == TypeId::kFixed) {
    return Convert({Kind::kBytes, constant.text}, type, zone);
  }
  if (!is_moment && type.id != TypeId::kTime && type.id != TypeId::kUuid) {
    return Mismatch(constant, type);
  }
  const Kind kind = is_moment                  ? Kind::kLocalTimestamp
                    : type.id == TypeId::kTime ? Kind::kTime
                                               : Kind::kUuid;
  ARROW_ASSIGN_OR_RAISE(const Constant typed, ReadConstant(kind, trimmed));
  return Convert(typed, type, zone);
}

}  // namespace

Result<Converted> Convert(const Constant& constant, const Type& type, const TimeZone& zone) {
  // Such a column holds only nulls, so any value will do.
  if (type.id == TypeId::kUnknown) return Converted{.place = Place::kAboveAll};
  if (constant.kind == Kind::kNumber || constant.kind == Kind::kString) {
    return FromText(constant, type, zone);
  }
  if (constant.kind == Kind::kBoolean && type.id == TypeId::kBoolean)
    return ToBoolean(constant.text);
  if (constant.kind == Kind::kBytes || constant.kind == Kind::kUuid) {
    if (type.id == TypeId::kBinary) return Converted{Literal::Bytes(constant.text)};
    if (type.id == TypeId::kFixed || type.id == TypeId::kUuid) return ToFixed(constant.text, type);
  }
  if (constant.kind == Kind::kTime && type.id == TypeId::kTime) {
    return CountUnits(constant.nanos, kNanosPerMicro, type);
  }
  if (constant.is_moment() && type.id == TypeId::kDate) {
    return CountUnits(constant.LocalNanos(zone), kNanosPerDay, type);
  }
  if (constant.is_moment() && type.is_timestamp()) {
    return CountUnits(type.is_zoned() ? constant.InstantNanos(zone) : constant.LocalNanos(zone),
                      type.is_nanosecond() ? 1 : kNanosPerMicro, type);
  }
  return Mismatch(constant, type);
}

ExprPtr Comparison(Op op, const Term& term, const Converted& constant) {
  if (constant.place == Place::kExactly) return Predicate(op, term, {constant.value});
  if (op == Op::kEq) return False();
  const bool wants_low = op == Op::kLt || op == Op::kLtEq;
  if (constant.place == Place::kJustAbove) {
    return Predicate(wants_low ? Op::kLtEq : Op::kGt, term, {constant.value});
  }
  if (constant.place == Place::kJustBelow) {
    return Predicate(wants_low ? Op::kLt : Op::kGtEq, term, {constant.value});
  }
  return wants_low == (constant.place == Place::kAboveAll) ? Predicate(Op::kNotNull, term)
                                                           : False();
}

ExprPtr Membership(const Term& term, std::span<const Converted> constants) {
  std::vector<Literal> members;
  members.reserve(constants.size());
  for (const Converted& constant : constants) {
    if (constant.place == Place::kExactly) members.push_back(constant.value);
  }
  return Predicate(Op::kIn, term, std::move(members));
}

}  // namespace calve::expr
