#include "format/variant.h"

#include <array>
#include <bit>

#include "base/bytes.h"

namespace calve::format {
namespace {

static_assert(std::endian::native == std::endian::little);

enum BasicType : uint8_t { kPrimitive = 0, kShortString = 1, kObject = 2, kArray = 3 };

constexpr uint32_t kLengthWidth = 4;

// Bytes after the header, by primitive type id. For a string or binary value, those of its length.
constexpr std::array<uint8_t, 21> kPrimitiveWidths = {0, 0, 0, 1, 2, 4, 8, 8, 5, 9, 17,
                                                      4, 8, 8, 4, 4, 4, 8, 8, 8, 16};

Status Damaged(std::string_view problem) { return Status::Invalid("damaged variant: ", problem); }

// The entry at `index` of a list of unsigned numbers that take `width` bytes each.
uint32_t Entry(const char* list, uint64_t index, uint32_t width) {
  uint32_t value = 0;
  for (uint32_t i = 0; i < width; ++i) {
    value |= uint32_t{static_cast<uint8_t>(list[index * width + i])} << (8 * i);
  }
  return value;
}

int64_t LoadSigned(std::string_view bytes) {
  switch (bytes.size()) {
    case 1:
      return LoadAs<int8_t>(bytes.data());
    case 2:
      return LoadAs<int16_t>(bytes.data());
    case 4:
      return LoadAs<int32_t>(bytes.data());
    default:
      return LoadAs<int64_t>(bytes.data());
  }
}

}  // namespace

TypePtr TypeOfVariant(VariantType type, int scale) {
  using enum TypeId;
  // By primitive type id.
  constexpr std::array kTypes = {kUnknown,       kBoolean,     kBoolean, kLong,    kLong,    kLong,
                                 kLong,          kDouble,      kDecimal, kDecimal, kDecimal, kDate,
                                 kTimestampTz,   kTimestamp,   kFloat,   kBinary,  kString,  kTime,
                                 kTimestampTzNs, kTimestampNs, kUuid};
  if (type == VariantType::kNull || type > VariantType::kUuid) return nullptr;
  const TypeId id = kTypes[static_cast<size_t>(type)];
  return id == kDecimal ? DecimalType(kMaxDigits, scale) : Primitive(id);
}

Result<VariantMetadata> VariantMetadata::Parse(std::string_view bytes) {
  if (bytes.empty()) return Damaged("its metadata is empty");
  const uint32_t header = static_cast<uint8_t>(bytes[0]);
  if (const uint32_t version = header & 15U; version != 1) {
    return Status::NotImplemented("variant encoding version ", version, " is not supported");
  }
  VariantMetadata metadata;
  const uint32_t width = (header >> 6U) + 1;
  metadata.offset_width_ = width;
  metadata.sorted_ = (header & 16U) != 0;
  if (bytes.size() < 1 + width) return Damaged("its metadata is cut short");
  metadata.size_ = Entry(bytes.data() + 1, 0, width);
  // Some writers leave the one offset out of an empty dictionary.
  if (metadata.size_ == 0 && bytes.size() == 1 + width) {
    metadata.bytes_ = bytes;
    return metadata;
  }
  const uint64_t start = 1 + (uint64_t{metadata.size_} + 2) * width;
  if (bytes.size() < start) return Damaged("its metadata is cut short");
  metadata.offsets_ = bytes.data() + 1 + width;
  const uint32_t length = Entry(metadata.offsets_, metadata.size_, width);
  if (bytes.size() - start < length) return Damaged("its metadata is cut short");
  metadata.keys_ = bytes.substr(start, length);
  metadata.bytes_ = bytes.substr(0, start + length);
  return metadata;
}

Result<std::string_view> VariantMetadata::Key(uint32_t id) const {
  if (id >= size_) return Damaged("a field's key is not in its metadata");
  const uint32_t begin = Entry(offsets_, id, offset_width_);
  const uint32_t end = Entry(offsets_, uint64_t{id} + 1, offset_width_);
  if (begin > end || end > keys_.size()) return Damaged("a key lies outside its metadata");
  return keys_.substr(begin, end - begin);
}

Result<std::optional<uint32_t>> VariantMetadata::Find(std::string_view key) const {
  uint32_t low = 0;
  uint32_t high = size_;
  while (low < high) {
    const uint32_t id = sorted_ ? low + (high - low) / 2 : low;
    ARROW_ASSIGN_OR_RAISE(const std::string_view candidate, Key(id));
    if (candidate == key) return std::optional(id);
    if (sorted_ && key < candidate) {
      high = id;
    } else {
      low = id + 1;
    }
  }
  return std::optional<uint32_t>();
}

Result<VariantValue> VariantValue::Parse(std::string_view bytes) {
  if (bytes.empty()) return Damaged("a value is empty");
  const uint32_t basic_type = static_cast<uint8_t>(bytes[0]) & 3U;
  const uint32_t header = static_cast<uint8_t>(bytes[0]) >> 2U;
  if (basic_type == kObject || basic_type == kArray) {
    return ParseContainer(bytes, basic_type == kObject);
  }
  VariantValue value;
  value.type_ = VariantType::kString;
  uint64_t start = 1;
  uint64_t length = header;
  if (basic_type == kPrimitive) {
    if (header >= kPrimitiveWidths.size()) {
      return Status::NotImplemented("variant primitive type ", header, " is not supported");
    }
    value.type_ = static_cast<VariantType>(header);
    length = kPrimitiveWidths[header];
    if ((value.type_ == VariantType::kString || value.type_ == VariantType::kBinary) &&
        bytes.size() > kLengthWidth) {
      start += kLengthWidth;
      length = Entry(bytes.data() + 1, 0, kLengthWidth);
    }
  }
  if (bytes.size() < start + length) return Damaged("a value is cut short");
  value.payload_ = bytes.substr(start, length);
  value.bytes_ = bytes.substr(0, start + length);
  if (value.is_decimal() && value.scale() > kMaxDigits) {
    return Damaged("a decimal's scale is above 38");
  }
  return value;
}

Result<VariantValue> VariantValue::ParseContainer(std::string_view bytes, bool is_object) {
  const uint32_t header = static_cast<uint8_t>(bytes[0]) >> 2U;
  VariantValue value;
  value.type_ = is_object ? VariantType::kObject : VariantType::kArray;
  value.offset_width_ = (header & 3U) + 1;
  value.id_width_ = is_object ? ((header >> 2U) & 3U) + 1 : 0;
  const uint32_t size_width = (header & (is_object ? 16U : 4U)) != 0 ? 4 : 1;
  if (bytes.size() < 1 + size_width) return Damaged("a value is cut short");
  value.size_ = Entry(bytes.data() + 1, 0, size_width);
  const uint64_t offsets = 1 + size_width + uint64_t{value.size_} * value.id_width_;
  const uint64_t start = offsets + (uint64_t{value.size_} + 1) * value.offset_width_;
  if (bytes.size() < start) return Damaged("a value is cut short");
  const uint32_t length = Entry(bytes.data() + offsets, value.size_, value.offset_width_);
  if (bytes.size() - start < length) return Damaged("a value is cut short");
  value.payload_ = bytes.substr(start, length);
  value.bytes_ = bytes.substr(0, start + length);
  return value;
}

int64_t VariantValue::integer() const { return LoadSigned(payload_); }

double VariantValue::real() const {
  return type_ == VariantType::kFloat ? LoadAs<float>(payload_.data())
                                      : LoadAs<double>(payload_.data());
}

Int128 VariantValue::unscaled() const {
  const std::string_view digits = payload_.substr(1);
  return type_ == VariantType::kDecimal16 ? LoadAs<Int128>(digits.data()) : LoadSigned(digits);
}

Result<std::vector<VariantMember>> VariantValue::Members() const {
  std::vector<VariantMember> members;
  members.reserve(size_);
  ARROW_RETURN_NOT_OK(AppendMembers(members));
  return members;
}

Literal VariantValue::literal() const {
  using enum VariantType;
  if (type_ == kNull || type_ > kUuid) return {};
  if (type_ == kTrue || type_ == kFalse) return Literal::Boolean(type_ == kTrue);
  if (type_ == kFloat || type_ == kDouble) return Literal::Real(real());
  if (type_ == kString || type_ == kBinary || type_ == kUuid) {
    return Literal::Bytes(std::string(payload_));
  }
  return is_decimal() ? Literal::Decimal(unscaled()) : Literal::Integer(integer());
}

uint32_t VariantValue::KeyIdAt(uint32_t place) const {
  const uint64_t lists = (uint64_t{size_} + 1) * offset_width_ + uint64_t{size_} * id_width_;
  return Entry(payload_.data() - lists, place, id_width_);
}

// Fields may be stored in any order, so the next offset does not say where one ends.
Result<VariantValue> VariantValue::MemberAt(uint32_t place) const {
  const char* offsets = payload_.data() - (uint64_t{size_} + 1) * offset_width_;
  const uint32_t offset = Entry(offsets, place, offset_width_);
  if (offset >= payload_.size()) return Damaged("a member lies outside its parent");
  return Parse(payload_.substr(offset));
}

// Not by halves, since writers disagree on the order of keys beyond ASCII.
Result<std::optional<VariantMember>> VariantValue::Field(const VariantMetadata& metadata,
                                                         std::string_view key) const {
  for (uint32_t i = 0; type_ == VariantType::kObject && i < size_; ++i) {
    const uint32_t id = KeyIdAt(i);
    ARROW_ASSIGN_OR_RAISE(const std::string_view candidate, metadata.Key(id));
    if (candidate != key) continue;
    ARROW_ASSIGN_OR_RAISE(const VariantValue value, MemberAt(i));
    return VariantMember{id, value};
  }
  return std::nullopt;
}

Status VariantValue::AppendMembers(std::vector<VariantMember>& members) const {
  uint64_t total = 0;
  for (uint32_t i = 0; i < size_; ++i) {
    ARROW_ASSIGN_OR_RAISE(const VariantValue member, MemberAt(i));
    total += member.bytes_.size();
    if (total > payload_.size()) return Damaged("members overlap");
    members.push_back({KeyIdAt(i), member});
  }
  return Status::OK();
}

}  // namespace calve::format
