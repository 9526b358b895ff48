#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "format/type.h"

// A bounds-checked reader of Parquet's variant encoding. Both classes are views: the bytes must
// outlive them. They are immutable, cheap to copy and thread-safe.
namespace calve::format {

/// Code that recurses into a variant refuses one nested deeper than this.
inline constexpr int kMaxVariantDepth = 500;

/// The dictionary of keys that a variant's objects refer to by id.
class VariantMetadata {
 public:
  /// Takes constant time: each key's offsets are checked when it is read.
  static Result<VariantMetadata> Parse(std::string_view bytes);

  uint32_t size() const { return size_; }
  /// The metadata itself, less whatever followed it in the input.
  std::string_view bytes() const { return bytes_; }
  Result<std::string_view> Key(uint32_t id) const;
  /// Searches by halves where the dictionary says that it is sorted, else from end to end.
  Result<std::optional<uint32_t>> Find(std::string_view key) const;

 private:
  VariantMetadata() = default;

  std::string_view bytes_;
  std::string_view keys_;
  const char* offsets_ = nullptr;
  uint32_t size_ = 0;
  uint32_t offset_width_ = 1;
  bool sorted_ = false;
};

/// Up to `kUuid`, the numbers are the encoding's primitive type ids. A short string is `kString`.
enum class VariantType : uint8_t {
  kNull = 0,
  kTrue = 1,
  kFalse = 2,
  kInt8 = 3,
  kInt16 = 4,
  kInt32 = 5,
  kInt64 = 6,
  kDouble = 7,
  kDecimal4 = 8,
  kDecimal8 = 9,
  kDecimal16 = 10,
  kDate = 11,
  kTimestampTz = 12,
  kTimestamp = 13,
  kFloat = 14,
  kBinary = 15,
  kString = 16,
  kTime = 17,
  kTimestampTzNs = 18,
  kTimestampNs = 19,
  kUuid = 20,
  kObject,
  kArray,
};

/// The table's type that holds every value of a primitive type; null for the others and for kNull.
/// `scale` is a decimal's.
TypePtr TypeOfVariant(VariantType type, int scale);

struct VariantMember;

/// One value. Each accessor holds only for the types that it names.
class VariantValue {
 public:
  /// The value that starts `bytes`. Takes constant time: members are checked when they are read.
  static Result<VariantValue> Parse(std::string_view bytes);

  VariantType type() const { return type_; }
  /// The whole encoded value, header included, less whatever followed it in the input.
  std::string_view bytes() const { return bytes_; }

  /// Integers, dates, times and timestamps.
  int64_t integer() const;
  /// Floats and doubles.
  double real() const;
  /// Decimals.
  Int128 unscaled() const;
  int scale() const { return static_cast<uint8_t>(payload_[0]); }
  /// Strings, binary values and uuids.
  std::string_view payload() const { return payload_; }

  bool is_decimal() const {
    return type_ >= VariantType::kDecimal4 && type_ <= VariantType::kDecimal16;
  }
  TypePtr table_type() const { return TypeOfVariant(type_, is_decimal() ? scale() : 0); }
  /// Of that type, and null where there is none.
  Literal literal() const;

  /// Nothing unless this is an object with that key.
  Result<std::optional<VariantMember>> Field(const VariantMetadata& metadata,
                                             std::string_view key) const;
  /// An object's fields or an array's elements, as stored: fields go in the order of their keys.
  /// Refuses members that together outgrow their parent, so a whole walk takes linear time.
  Result<std::vector<VariantMember>> Members() const;
  /// The same, added to the end of `members`, for callers that reuse its memory.
  Status AppendMembers(std::vector<VariantMember>& members) const;

 private:
  VariantValue() = default;
  static Result<VariantValue> ParseContainer(std::string_view bytes, bool is_object);
  uint32_t KeyIdAt(uint32_t place) const;
  Result<VariantValue> MemberAt(uint32_t place) const;

  std::string_view bytes_;
  std::string_view payload_;
  uint32_t size_ = 0;
  uint8_t id_width_ = 0;
  uint8_t offset_width_ = 0;
  VariantType type_ = VariantType::kNull;
};

struct VariantMember {
  /// The id of a field's key in the metadata; zero for an array's element.
  uint32_t key_id;
  VariantValue value;
};

}  // namespace calve::format
