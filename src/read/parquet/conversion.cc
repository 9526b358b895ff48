#include "read/parquet/conversion.h"

#include <arrow/util/float16.h>
#include <parquet/schema.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <type_traits>

#include "base/bytes.h"
#include "format/literal_binary.h"
#include "format/time_units.h"
#include "read/columns/vectorised.h"

namespace calve::read::parquet_format {
namespace {

using format::FloorDiv;
using format::Int128;
using format::kMicrosPerSecond;
using format::kNanosPerSecond;
using format::kSecondsPerDay;
using format::TypeId;
using Physical = parquet::Type;

constexpr int64_t kJulianDayOf1970 = 2440588;
constexpr int kInt96Width = 12;
constexpr int kDecimalWidth = 16;

template <typename T>
void Store(T value, uint8_t* to) {
  std::memcpy(to, &value, sizeof(T));
}

template <typename From, typename To>
bool Widen(const Conversion& /*self*/, const uint8_t* in, int64_t count, uint8_t* out) {
  Vectorised([=] {
    for (int64_t i = 0; i < count; ++i) {
      const auto value = LoadAs<From>(in + i * sizeof(From));
      if constexpr (std::is_same_v<To, Int128>) {
        // In halves, since compilers keep 128-bit integers out of vectors.
        Store(int64_t{value}, out + i * sizeof(To));
        Store(int64_t{value} >> 63, out + i * sizeof(To) + sizeof(int64_t));
      } else {
        Store(static_cast<To>(value), out + i * sizeof(To));
      }
    }
  });
  return true;
}

template <typename To>
bool FromHalf(const Conversion& /*self*/, const uint8_t* in, int64_t count, uint8_t* out) {
  for (int64_t i = 0; i < count; ++i, in += sizeof(uint16_t), out += sizeof(To)) {
    Store(To{arrow::util::Float16::FromLittleEndian(in).ToFloat()}, out);
  }
  return true;
}

// An unsigned number keeps its value in a signed one of its width only while the top bit is clear.
template <typename Signed>
bool FromUnsigned(const Conversion& /*self*/, const uint8_t* in, int64_t count, uint8_t* out) {
  Signed all_bits = 0;
  for (int64_t i = 0; i < count; ++i) all_bits |= LoadAs<Signed>(in + i * sizeof(Signed));
  std::copy_n(in, count * sizeof(Signed), out);
  return all_bits >= 0;
}

template <typename From>
bool Multiply(const Conversion& self, const uint8_t* in, int64_t count, uint8_t* out) {
  bool overflowed = false;
  for (int64_t i = 0; i < count; ++i, in += sizeof(From), out += sizeof(int64_t)) {
    int64_t product = 0;
    overflowed |= __builtin_mul_overflow(int64_t{LoadAs<From>(in)}, self.factor, &product);
    Store(product, out);
  }
  return !overflowed;
}

bool Divide(const Conversion& self, const uint8_t* in, int64_t count, uint8_t* out) {
  for (int64_t i = 0; i < count; ++i, in += sizeof(int64_t), out += sizeof(int64_t)) {
    Store(FloorDiv(LoadAs<int64_t>(in), self.factor), out);
  }
  return true;
}

// `factor` is nanoseconds per output unit. Days are never turned into nanoseconds, which would
// overflow after 2262.
bool FromInt96(const Conversion& self, const uint8_t* in, int64_t count, uint8_t* out) {
  const int64_t units_per_day = kSecondsPerDay * (kNanosPerSecond / self.factor);
  // Spark counts microseconds from Julian day 0 in 64 bits, so its latest times wrap to the
  // earliest, and wrap back when read.
  const bool may_wrap = units_per_day == kSecondsPerDay * kMicrosPerSecond;
  const Int128 least = Int128{INT64_MIN} - (may_wrap ? kJulianDayOf1970 * units_per_day : 0);
  for (int64_t i = 0; i < count; ++i, in += kInt96Width, out += sizeof(int64_t)) {
    const Int128 units = Int128{LoadAs<int32_t>(in + 8) - kJulianDayOf1970} * units_per_day +
                         FloorDiv(LoadAs<int64_t>(in), self.factor);
    if (units < least || units > INT64_MAX) return false;
    Store(static_cast<int64_t>(units), out);
  }
  return true;
}

bool DecimalFromBigEndian(const Conversion& self, const uint8_t* in, int64_t count, uint8_t* out) {
  const int64_t width = self.stored_width;
  int64_t i = 0;
  if (width <= 8) {
    // Each load takes eight bytes, so the last few values go the slow way.
    for (; i * width + 8 <= count * width; ++i) {
      const auto top = static_cast<int64_t>(__builtin_bswap64(LoadAs<uint64_t>(in + i * width)));
      Store(Int128{top >> (64 - 8 * width)}, out + i * kDecimalWidth);
    }
  }
  for (; i < count; ++i) {
    const uint8_t* value = in + i * width;
    const int64_t surplus = std::max<int64_t>(width - kDecimalWidth, 0);
    const uint8_t sign = value[surplus] < 0x80 ? 0 : 0xFF;
    if (std::count(value, value + surplus, sign) != surplus) return false;
    uint8_t* result = out + i * kDecimalWidth;
    std::memset(result, sign, kDecimalWidth);
    std::reverse_copy(value + surplus, value + width, result);
  }
  return true;
}

// For a stored width of 1 to `sizeof(To)`.
template <typename To>
bool NarrowFromBigEndian(const Conversion& self, const uint8_t* in, int64_t count, uint8_t* out) {
  const int64_t width = self.stored_width;
  for (int64_t i = 0; i < count; ++i) {
    uint64_t word = 0;
    // A copy of constant size is a plain load, but only the earlier values have bytes to spare.
    if (i * width + 8 <= count * width) {
      word = LoadAs<uint64_t>(in + i * width);
    } else {
      std::memcpy(&word, in + i * width, width);
    }
    const auto top = static_cast<int64_t>(__builtin_bswap64(word));
    Store(static_cast<To>(top >> (64 - 8 * width)), out + i * sizeof(To));
  }
  return true;
}

int StoredWidth(const parquet::ColumnDescriptor& leaf) {
  if (leaf.physical_type() == Physical::BYTE_ARRAY) return Conversion::kVariable;
  if (leaf.physical_type() == Physical::FIXED_LEN_BYTE_ARRAY) return leaf.type_length();
  return parquet::GetTypeByteSize(leaf.physical_type());
}

// Zero for a number that is not marked as a time.
int64_t UnitsPerSecond(const parquet::LogicalType& logical) {
  using Unit = parquet::LogicalType::TimeUnit;
  auto unit = Unit::UNKNOWN;
  if (const auto* time = dynamic_cast<const parquet::TimeLogicalType*>(&logical)) {
    unit = time->time_unit();
  } else if (const auto* stamp = dynamic_cast<const parquet::TimestampLogicalType*>(&logical)) {
    unit = stamp->time_unit();
  }
  if (unit == Unit::MILLIS) return 1000;
  if (unit == Unit::MICROS) return kMicrosPerSecond;
  return unit == Unit::NANOS ? kNanosPerSecond : 0;
}

std::optional<Conversion> ToTime(const parquet::ColumnDescriptor& leaf, const format::Type& type) {
  const int64_t wanted = format::UnitsPerSecond(type);
  const int64_t stored = UnitsPerSecond(*leaf.logical_type());
  if (leaf.physical_type() == Physical::INT96 && type.is_timestamp()) {
    return Conversion{kInt96Width, 8, FromInt96, kNanosPerSecond / wanted};
  }
  if (leaf.physical_type() == Physical::INT32) {
    if (leaf.logical_type()->is_date() && type.is_timestamp()) {
      return Conversion{4, 8, Multiply<int32_t>, kSecondsPerDay * wanted};
    }
    if (stored > 0) return Conversion{4, 8, Multiply<int32_t>, wanted / stored};
  }
  if (leaf.physical_type() != Physical::INT64) return std::nullopt;
  if (stored == 0 || stored == wanted) return Conversion{8, 8};
  return stored < wanted ? Conversion{8, 8, Multiply<int64_t>, wanted / stored}
                         : Conversion{8, 8, Divide, stored / wanted};
}

std::optional<Conversion> ToDecimal(const parquet::ColumnDescriptor& leaf,
                                    const format::Type& type) {
  if (!leaf.logical_type()->is_decimal() || leaf.type_scale() != type.scale) return std::nullopt;
  if (leaf.physical_type() == Physical::INT32) {
    return Conversion{4, kDecimalWidth, Widen<int32_t, Int128>};
  }
  if (leaf.physical_type() == Physical::INT64) {
    return Conversion{8, kDecimalWidth, Widen<int64_t, Int128>};
  }
  return Conversion{StoredWidth(leaf), kDecimalWidth, DecimalFromBigEndian};
}

std::optional<Conversion> ToInteger(const parquet::ColumnDescriptor& leaf, int width) {
  const auto* marked = dynamic_cast<const parquet::IntLogicalType*>(leaf.logical_type().get());
  const bool is_unsigned = marked && !marked->is_signed();
  if (leaf.physical_type() == Physical::INT32) {
    if (width == 4) return Conversion{4, 4, is_unsigned ? FromUnsigned<int32_t> : nullptr};
    return Conversion{4, 8, is_unsigned ? Widen<uint32_t, int64_t> : Widen<int32_t, int64_t>};
  }
  if (leaf.physical_type() != Physical::INT64 || width != 8) return std::nullopt;
  return Conversion{8, 8, is_unsigned ? FromUnsigned<int64_t> : nullptr};
}

Status OutOfRange() { return Status::Invalid("a stored value does not fit the column's type"); }

}  // namespace

std::optional<Conversion> FindConversion(const parquet::ColumnDescriptor& leaf,
                                         const format::Type& type) {
  if (type.id == TypeId::kDecimal) return ToDecimal(leaf, type);
  if (leaf.logical_type()->is_decimal()) return std::nullopt;
  if (type.id == TypeId::kTime || type.is_timestamp()) return ToTime(leaf, type);
  if (type.id == TypeId::kInt || type.id == TypeId::kDate) return ToInteger(leaf, 4);
  if (type.id == TypeId::kLong) return ToInteger(leaf, 8);

  const Physical::type physical = leaf.physical_type();
  const int width = StoredWidth(leaf);
  if (type.is_floating() && leaf.logical_type()->is_float16()) {
    return type.id == TypeId::kFloat ? Conversion{2, 4, FromHalf<float>}
                                     : Conversion{2, 8, FromHalf<double>};
  }
  if (type.id == TypeId::kDouble && physical == Physical::FLOAT) {
    return Conversion{4, 8, Widen<float, double>};
  }
  if ((type.id == TypeId::kBoolean && physical == Physical::BOOLEAN) ||
      (type.id == TypeId::kFloat && physical == Physical::FLOAT) ||
      (type.id == TypeId::kDouble && physical == Physical::DOUBLE)) {
    return Conversion{width, width};
  }
  if (type.id < TypeId::kString ||
      (physical != Physical::BYTE_ARRAY && physical != Physical::FIXED_LEN_BYTE_ARRAY)) {
    return std::nullopt;
  }
  if (type.id != TypeId::kFixed && type.id != TypeId::kUuid) return Conversion{width};
  if (width == Conversion::kVariable || width == type.length) return Conversion{width, type.length};
  return std::nullopt;
}

std::optional<Conversion> FindNarrowDecimal(const parquet::ColumnDescriptor& leaf,
                                            const format::Type& type) {
  constexpr int kDigitsIn32Bits = 9;
  constexpr int kDigitsIn64Bits = 18;
  const int stored = StoredWidth(leaf);
  const int width = type.precision <= kDigitsIn32Bits && stored <= 4 ? 4 : 8;
  if (type.id != TypeId::kDecimal || type.precision > kDigitsIn64Bits ||
      stored == Conversion::kVariable || stored > width) {
    return std::nullopt;
  }
  if (leaf.physical_type() == Physical::FIXED_LEN_BYTE_ARRAY) {
    return Conversion{stored, width,
                      width == 4 ? NarrowFromBigEndian<int32_t> : NarrowFromBigEndian<int64_t>};
  }
  return Conversion{stored, width, stored == width ? nullptr : Widen<int32_t, int64_t>};
}

std::string DescribeType(const parquet::ColumnDescriptor& leaf) {
  std::string text = parquet::TypeToString(leaf.physical_type(), leaf.type_length());
  return leaf.logical_type()->is_none() ? text : text + " " + leaf.logical_type()->ToString();
}

Status Conversion::Apply(const uint8_t* in, int64_t count, uint8_t* out) const {
  if (convert) return convert(*this, in, count, out) ? Status::OK() : OutOfRange();
  std::copy_n(in, count * stored_width, out);
  return Status::OK();
}

Status Conversion::ApplyToOne(std::string_view value, uint8_t* out) const {
  Conversion sized = *this;
  sized.stored_width = static_cast<int>(value.size());
  const bool fits = stored_width != kVariable ? sized.stored_width == stored_width
                    : convert                 ? !value.empty()
                                              : sized.stored_width == output_width;
  return fits ? sized.Apply(reinterpret_cast<const uint8_t*>(value.data()), 1, out) : OutOfRange();
}

format::Literal Conversion::ToLiteral(const format::Type& type, std::string_view stored) const {
  if (type.id >= TypeId::kString) {
    // A bound cut short is still a bound, but one of another width than the type's may mislead.
    const bool usable = output_width == kVariable || std::ssize(stored) == output_width;
    return usable ? format::Literal::Bytes(std::string(stored)) : format::Literal();
  }
  std::array<uint8_t, kDecimalWidth> value{};
  if (!ApplyToOne(stored, value.data()).ok()) return {};
  if (type.id == TypeId::kDecimal) return format::Literal::Decimal(LoadAs<Int128>(value.data()));
  const std::string_view bytes(reinterpret_cast<const char*>(value.data()), output_width);
  return format::LiteralFromBinary(type, bytes).value_or(format::Literal());
}

std::optional<std::string> Conversion::ToStored(const format::Type& type,
                                                const format::Literal& value) const {
  if (type.id >= TypeId::kString) return value.bytes();
  // Both zeros equal one literal, and several stored times may round to one.
  if (factor != 1 || stored_width == kVariable || stored_width > kDecimalWidth ||
      convert == FromInt96 || (type.is_floating() && (value.real() == 0 || stored_width == 2))) {
    return std::nullopt;
  }
  std::string stored(kDecimalWidth, '\0');
  auto* bytes = reinterpret_cast<uint8_t*>(stored.data());
  if (type.is_floating() && stored_width == sizeof(float)) {
    Store(static_cast<float>(value.real()), bytes);
  } else if (type.is_floating()) {
    Store(value.real(), bytes);
  } else if (type.id == TypeId::kBoolean) {
    return std::nullopt;
  } else {
    // A number too wide for the file is cut, which can only keep a row group that has no match.
    Store(type.id == TypeId::kDecimal ? value.decimal() : Int128{value.integer()}, bytes);
  }
  stored.resize(stored_width);
  if (convert == DecimalFromBigEndian) std::ranges::reverse(stored);
  return stored;
}

}  // namespace calve::read::parquet_format
