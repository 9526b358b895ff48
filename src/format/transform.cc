#include "format/transform.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>

#include "base/text.h"
#include "format/literal_binary.h"
#include "format/time_units.h"

namespace calve::format {
namespace {

using Kind = Transform::Kind;

// In the order of Kind.
constexpr std::array<std::string_view, static_cast<size_t>(Kind::kUnknown)> kTransformNames = {
    "identity", "bucket", "truncate", "year", "month", "day", "hour", "void"};

bool HasParameter(Kind kind) { return kind == Kind::kBucket || kind == Kind::kTruncate; }

// MurmurHash3, the 32-bit x86 variant, seeded with 0.
uint32_t Murmur3(std::string_view bytes) {
  uint32_t hash = 0;
  for (size_t at = 0; at < bytes.size(); at += 4) {
    const size_t count = std::min<size_t>(4, bytes.size() - at);
    uint32_t block = 0;
    std::memcpy(&block, &bytes[at], count);
    hash ^= std::rotl(block * 0xcc9e2d51U, 15) * 0x1b873593U;
    if (count == 4) hash = std::rotl(hash, 13) * 5 + 0xe6546b64U;
  }
  hash ^= static_cast<uint32_t>(bytes.size());
  hash = (hash ^ (hash >> 16U)) * 0x85ebca6bU;
  hash = (hash ^ (hash >> 13U)) * 0xc2b2ae35U;
  return hash ^ (hash >> 16U);
}

size_t BytesOfCodePoints(std::string_view text, int32_t count) {
  for (size_t i = 0; i < text.size(); ++i) {
    const bool continues = ContinuesCharacter(text[i]);
    if (!continues && count-- == 0) return i;
  }
  return text.size();
}

Literal Truncate(const Type& source, const Literal& value, int32_t width) {
  if (value.is_decimal())
    return Literal::Decimal(value.decimal() - FloorMod(value.decimal(), width));
  if (value.is_integer()) {
    int64_t floor = 0;
    const bool wraps =
        __builtin_sub_overflow(value.integer(), FloorMod(value.integer(), width), &floor);
    return Literal::Integer(wraps ? std::numeric_limits<int64_t>::min() : floor);
  }
  const std::string& bytes = value.bytes();
  return Literal::Bytes(bytes.substr(0, source.id == TypeId::kString
                                            ? BytesOfCodePoints(bytes, width)
                                            : static_cast<size_t>(width)));
}

int64_t PeriodsSince1970(Kind period, const Type& source, int64_t value) {
  if (period == Kind::kHour) return FloorDiv(value, kSecondsPerHour * UnitsPerSecond(source));
  const int64_t days =
      source.id == TypeId::kDate ? value : FloorDiv(value, kSecondsPerDay * UnitsPerSecond(source));
  if (period == Kind::kDay) return days;
  const CivilDate date = CivilFromDays(days);
  const int64_t years = date.year - 1970;
  return period == Kind::kYear ? years : years * 12 + date.month - 1;
}

}  // namespace

int32_t BucketHash(const Type& type, const Literal& value) {
  if (value.is_bytes()) return static_cast<int32_t>(Murmur3(value.bytes()));
  if (value.is_decimal()) return static_cast<int32_t>(Murmur3(LiteralToBinary(type, value)));
  const int64_t number = type.is_nanosecond() ? FloorDiv(value.integer(), 1000) : value.integer();
  return static_cast<int32_t>(Murmur3({reinterpret_cast<const char*>(&number), sizeof(number)}));
}

Transform Transform::Parse(std::string_view text) {
  const std::string lower = AsciiLower(TrimBlanks(text));
  for (size_t i = 0; i < kTransformNames.size(); ++i) {
    const auto kind = static_cast<Kind>(i);
    if (!HasParameter(kind)) {
      if (lower == kTransformNames[i]) return {kind, 0, {}};
    } else if (const auto argument = InBrackets(lower, kTransformNames[i], "[]")) {
      const int32_t parameter = ParseNumber<int32_t>(*argument).value_or(0);
      if (parameter > 0) return {kind, parameter, {}};
    }
  }
  return {Kind::kUnknown, 0, std::string(text)};
}

std::string Transform::ToString() const {
  if (kind == Kind::kUnknown) return spelling;
  const std::string_view name = kTransformNames[static_cast<size_t>(kind)];
  return HasParameter(kind) ? fmt::format("{}[{}]", name, parameter) : std::string(name);
}

bool Transform::AppliesTo(const Type& source) const {
  const TypeId id = source.id;
  switch (kind) {
    case Kind::kIdentity:
    case Kind::kVoid:
      return true;
    case Kind::kBucket:
      return id >= TypeId::kInt && id <= TypeId::kBinary && !source.is_floating();
    case Kind::kTruncate:
      return id == TypeId::kInt || id == TypeId::kLong || id == TypeId::kDecimal ||
             id == TypeId::kString || id == TypeId::kBinary;
    case Kind::kYear:
    case Kind::kMonth:
    case Kind::kDay:
      return id == TypeId::kDate || source.is_timestamp();
    case Kind::kHour:
      return source.is_timestamp();
    case Kind::kUnknown:
      break;
  }
  return false;
}

TypePtr Transform::ResultType(const TypePtr& source) const {
  if (kind == Kind::kIdentity || kind == Kind::kTruncate || kind == Kind::kVoid) return source;
  if (kind == Kind::kUnknown) return Primitive(TypeId::kString);
  return Primitive(kind == Kind::kDay ? TypeId::kDate : TypeId::kInt);
}

Literal Transform::Apply(const Type& source, const Literal& value) const {
  if (value.is_null() || kind == Kind::kVoid) return {};
  if (kind == Kind::kIdentity) return value;
  if (kind == Kind::kTruncate) return Truncate(source, value, parameter);
  if (kind == Kind::kBucket) {
    const uint32_t positive = static_cast<uint32_t>(BucketHash(source, value)) & 0x7FFFFFFFU;
    return Literal::Integer(int64_t{positive} % parameter);
  }
  return Literal::Integer(PeriodsSince1970(kind, source, value.integer()));
}

}  // namespace calve::format
