#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "format/literal.h"

namespace calve::format {

enum class TypeId : uint8_t {
  kUnknown,
  kBoolean,
  kInt,
  kLong,
  kFloat,
  kDouble,
  kDecimal,
  kDate,
  kTime,
  kTimestamp,
  kTimestampTz,
  kTimestampNs,
  kTimestampTzNs,
  kString,
  kUuid,
  kFixed,
  kBinary,
  kVariant,
  kGeometry,
  kGeography,
  kStruct,
  kList,
  kMap,
};

/// The most digits that a decimal has.
inline constexpr int32_t kMaxDigits = 38;

struct Type;
using TypePtr = std::shared_ptr<const Type>;

struct Field {
  int32_t id = 0;
  std::string name;
  TypePtr type;
  bool required = false;
  std::string doc;
  Literal initial_default;
  Literal write_default;

  /// Compares the types themselves, not the pointers.
  bool operator==(const Field& other) const;
};

/// An Iceberg type. Shared as immutable, and so thread-safe.
struct Type {
  TypeId id = TypeId::kUnknown;
  int32_t precision = 0;
  int32_t scale = 0;
  /// Of a fixed, and 16 for a uuid.
  int32_t length = 0;
  /// Of geometry and geography; empty where the schema leaves the default.
  std::string crs;
  std::string algorithm;
  /// A struct's fields; a list's "element"; a map's "key" and "value".
  std::vector<Field> fields;

  bool is_nested() const { return id >= TypeId::kStruct; }
  bool is_floating() const { return id == TypeId::kFloat || id == TypeId::kDouble; }
  bool is_timestamp() const { return id >= TypeId::kTimestamp && id <= TypeId::kTimestampTzNs; }
  bool is_nanosecond() const { return id == TypeId::kTimestampNs || id == TypeId::kTimestampTzNs; }
  bool is_zoned() const { return id == TypeId::kTimestampTz || id == TypeId::kTimestampTzNs; }

  /// The spec's spelling for a primitive; `struct<a: int>`, `list<int>` and so on otherwise.
  std::string ToString() const;
  bool operator==(const Type& other) const = default;
};

/// A type that has no parameters.
TypePtr Primitive(TypeId id);
/// Reads the spec's spelling of a type that is not nested, in any letter case. Null for other text.
TypePtr PrimitiveFromName(std::string_view name);
TypePtr DecimalType(int32_t precision, int32_t scale);
TypePtr StructType(std::vector<Field> fields);
TypePtr ListType(Field element);
TypePtr MapType(Field key, Field value);

}  // namespace calve::format
