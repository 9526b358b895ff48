#include "format/type.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace calve::format {
namespace {

// In the order of TypeId.
constexpr std::array<std::string_view, static_cast<size_t>(TypeId::kMap) + 1> kTypeNames = {
    "unknown",        "boolean",   "int",    "long",      "float",       "double",
    "decimal",        "date",      "time",   "timestamp", "timestamptz", "timestamp_ns",
    "timestamptz_ns", "string",    "uuid",   "fixed",     "binary",      "variant",
    "geometry",       "geography", "struct", "list",      "map"};

TypePtr NewType(Type type) { return std::make_shared<const Type>(std::move(type)); }

std::pair<std::string_view, std::string_view> SplitPair(std::string_view arguments) {
  const size_t comma = arguments.rfind(',');
  if (comma == std::string_view::npos) return {arguments, {}};
  return {TrimBlanks(arguments.substr(0, comma)), TrimBlanks(arguments.substr(comma + 1))};
}

}  // namespace

bool Field::operator==(const Field& other) const {
  return id == other.id && name == other.name && required == other.required && doc == other.doc &&
         initial_default == other.initial_default && write_default == other.write_default &&
         (type == other.type || (type && other.type && *type == *other.type));
}

std::string Type::ToString() const {
  const std::string_view name = kTypeNames[static_cast<size_t>(id)];
  if (id == TypeId::kDecimal) return fmt::format("decimal({}, {})", precision, scale);
  if (id == TypeId::kFixed) return fmt::format("fixed[{}]", length);
  if (!algorithm.empty()) return fmt::format("{}({}, {})", name, crs, algorithm);
  if (!crs.empty()) return fmt::format("{}({})", name, crs);
  if (!is_nested()) return std::string(name);
  std::string inner;
  for (const Field& field : fields) {
    if (!inner.empty()) inner += ", ";
    if (id == TypeId::kStruct) inner += field.name + ": ";
    inner += field.type->ToString();
  }
  return fmt::format("{}<{}>", name, inner);
}

TypePtr Primitive(TypeId id) {
  static const auto kTypes = [] {
    std::array<TypePtr, kTypeNames.size()> types;
    for (size_t i = 0; i < types.size(); ++i) {
      const auto kind = static_cast<TypeId>(i);
      types[i] = NewType({.id = kind, .length = kind == TypeId::kUuid ? 16 : 0});
    }
    return types;
  }();
  return kTypes[static_cast<size_t>(id)];
}

TypePtr PrimitiveFromName(std::string_view name) {
  name = TrimBlanks(name);
  if (const auto* found = std::ranges::find(kTypeNames, AsciiLower(name));
      found != kTypeNames.end()) {
    const auto id = static_cast<TypeId>(found - kTypeNames.begin());
    const bool needs_more = id == TypeId::kDecimal || id == TypeId::kFixed || id >= TypeId::kStruct;
    return needs_more ? nullptr : Primitive(id);
  }
  if (const auto arguments = InBrackets(name, "decimal", "()")) {
    const auto [precision_text, scale_text] = SplitPair(*arguments);
    const int32_t precision = ParseNumber<int32_t>(precision_text).value_or(0);
    const int32_t scale = ParseNumber<int32_t>(scale_text).value_or(-1);
    const bool valid = precision >= 1 && precision <= 38 && scale >= 0 && scale <= 38;
    return valid ? DecimalType(precision, scale) : nullptr;
  }
  if (const auto arguments = InBrackets(name, "fixed", "[]")) {
    const int32_t length = ParseNumber<int32_t>(*arguments).value_or(-1);
    return length >= 0 ? NewType({.id = TypeId::kFixed, .length = length}) : nullptr;
  }
  if (const auto crs = InBrackets(name, "geometry", "()"))
    return NewType({.id = TypeId::kGeometry, .crs = std::string(*crs)});
  if (const auto arguments = InBrackets(name, "geography", "()")) {
    const auto [crs, algorithm] = SplitPair(*arguments);
    return NewType(
        {.id = TypeId::kGeography, .crs = std::string(crs), .algorithm = AsciiLower(algorithm)});
  }
  return nullptr;
}

TypePtr DecimalType(int32_t precision, int32_t scale) {
  return NewType({TypeId::kDecimal, precision, scale});
}

TypePtr StructType(std::vector<Field> fields) {
  return NewType({.id = TypeId::kStruct, .fields = std::move(fields)});
}

TypePtr ListType(Field element) {
  element.name = "element";
  return NewType({.id = TypeId::kList, .fields = {std::move(element)}});
}

TypePtr MapType(Field key, Field value) {
  key.name = "key";
  key.required = true;
  value.name = "value";
  return NewType({.id = TypeId::kMap, .fields = {std::move(key), std::move(value)}});
}

}  // namespace calve::format
