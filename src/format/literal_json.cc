#include <fmt/format.h>

#include <unordered_map>
#include <unordered_set>

#include "base/text.h"
#include "format/literal_text.h"
#include "format/spec_json.h"
#include "format/time_units.h"

namespace calve::format {
namespace {

// A JSON fraction passes through a double, which keeps this many digits.
constexpr int32_t kDigitsOfDouble = 15;

std::optional<Literal> FromNumber(const Type& type, Json json) {
  if (type.is_floating()) {
    const double value = *json.AsDouble();
    return Literal::Real(type.id == TypeId::kFloat ? static_cast<float>(value) : value);
  }
  const std::string text = json.ToString();
  if (type.id == TypeId::kDecimal) {
    const std::optional<DecimalNumber> number = ParseDecimal(text);
    const Int128 bound = PowerOfTen(kDigitsOfDouble);
    const bool exact =
        json.is_integer() || (number && number->unscaled < bound && number->unscaled > -bound);
    return exact ? LiteralFromText(type, text) : std::nullopt;
  }
  if (type.id == TypeId::kInt || type.id == TypeId::kDate) {
    return LiteralFromText(*Primitive(TypeId::kInt), text);
  }
  if (type.id == TypeId::kLong || type.id == TypeId::kTime || type.is_timestamp()) {
    return LiteralFromText(*Primitive(TypeId::kLong), text);
  }
  if (type.id == TypeId::kString && json.is_integer()) return Literal::Bytes(text);
  return std::nullopt;
}

Result<Literal> PrimitiveFromJson(const Type& type, Json json) {
  std::optional<Literal> value;
  if (json.is_string()) {
    value = LiteralFromText(type, *json.AsString());
  } else if (json.is_number()) {
    value = FromNumber(type, json);
  } else if (json.is_bool() && type.id == TypeId::kBoolean) {
    value = Literal::Boolean(*json.AsBool());
  }
  if (value) return *std::move(value);
  return json.Error(
      fmt::format("{:.80} is not a value of type {}", json.ToString(), type.ToString()));
}

Result<Literal> ItemFromJson(const Field& field, Json json, Literal Field::* omitted) {
  if (json.is_null() && field.required) return json.Error("null, but the field is required");
  return LiteralFromJson(*field.type, json, omitted);
}

Result<Literal> StructFromJson(const Type& type, Json json, Literal Field::* omitted) {
  ARROW_ASSIGN_OR_RAISE(const auto members, json.AsObject());
  std::unordered_map<int32_t, Json> by_id;
  for (const auto& [key, member] : members) {
    const std::optional<int32_t> id = ParseNumber<int32_t>(key);
    if (!id) return member.Error("a struct's value is keyed by field id");
    by_id.insert_or_assign(*id, member);
  }
  std::vector<Literal> items;
  for (const Field& field : type.fields) {
    const auto given = by_id.find(field.id);
    items.push_back(field.*omitted);
    if (given == by_id.end()) continue;
    ARROW_ASSIGN_OR_RAISE(items.back(), LiteralFromJson(*field.type, given->second, omitted));
  }
  return Literal::Items(std::move(items));
}

Result<Literal> ListFromJson(const Type& type, Json json, Literal Field::* omitted) {
  ARROW_ASSIGN_OR_RAISE(const std::vector<Json> elements, json.AsArray());
  std::vector<Literal> items;
  for (const Json element : elements) {
    ARROW_ASSIGN_OR_RAISE(items.emplace_back(), ItemFromJson(type.fields[0], element, omitted));
  }
  return Literal::Items(std::move(items));
}

Result<Literal> MapFromJson(const Type& type, Json json, Literal Field::* omitted) {
  ARROW_ASSIGN_OR_RAISE(const auto members, json.AsObject());
  if (members.empty()) return Literal::Items({});
  ARROW_ASSIGN_OR_RAISE(const std::vector<Json> keys, json.GetArray("keys"));
  ARROW_ASSIGN_OR_RAISE(const std::vector<Json> values, json.GetArray("values"));
  if (keys.size() != values.size()) return json.Error("keys and values differ in number");
  std::vector<Literal> items;
  std::unordered_set<std::string> seen;
  for (size_t i = 0; i < keys.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(items.emplace_back(), ItemFromJson(type.fields[0], keys[i], omitted));
    std::string key;
    items.back().AppendKey(key);
    if (!seen.insert(std::move(key)).second) return keys[i].Error("the key is repeated");
    ARROW_ASSIGN_OR_RAISE(items.emplace_back(), ItemFromJson(type.fields[1], values[i], omitted));
  }
  return Literal::Items(std::move(items));
}

// The values of one child of a list or a map.
void WriteColumn(JsonWriter& out, const Type& type, const Literal& value, size_t child) {
  out.BeginArray();
  for (size_t i = child; i < value.items().size(); i += type.fields.size()) {
    WriteLiteral(out, *type.fields[child].type, value.items()[i]);
  }
  out.EndArray();
}

void WriteNested(JsonWriter& out, const Type& type, const Literal& value) {
  if (type.id == TypeId::kList) {
    WriteColumn(out, type, value, 0);
    return;
  }
  out.BeginObject();
  if (type.id == TypeId::kMap) {
    WriteColumn(out.Key("keys"), type, value, 0);
    WriteColumn(out.Key("values"), type, value, 1);
  } else {
    for (size_t i = 0; i < type.fields.size(); ++i) {
      WriteLiteral(out.Key(std::to_string(type.fields[i].id)), *type.fields[i].type,
                   value.items()[i]);
    }
  }
  out.EndObject();
}

// No text reads back as such a time, but its count of microseconds does.
bool IsOutsideTheDay(const Type& type, const Literal& value) {
  return type.id == TypeId::kTime && value.is_integer() &&
         FloorDiv(value.integer(), kSecondsPerDay * kMicrosPerSecond) != 0;
}

// Readers take a float through a double, which now and then rounds its shortest form wrongly.
double ShortestThatReadsBack(const Type& type, const Literal& value) {
  const double shortest = ParseNumber<double>(LiteralToText(type, value)).value_or(value.real());
  return static_cast<float>(shortest) == value.real() ? shortest : value.real();
}

}  // namespace

Result<Literal> LiteralFromJson(const Type& type, Json json, Literal Field::* omitted) {
  if (json.is_null()) return Literal();
  if (type.id == TypeId::kStruct) return StructFromJson(type, json, omitted);
  if (type.id == TypeId::kList) return ListFromJson(type, json, omitted);
  if (type.id == TypeId::kMap) return MapFromJson(type, json, omitted);
  return PrimitiveFromJson(type, json);
}

void WriteLiteral(JsonWriter& out, const Type& type, const Literal& value) {
  if (value.is_null()) {
    out.Null();
  } else if (type.is_nested()) {
    WriteNested(out, type, value);
  } else if (type.id == TypeId::kBoolean || type.id == TypeId::kInt || type.id == TypeId::kLong) {
    out.Raw(LiteralToText(type, value));
  } else if (IsOutsideTheDay(type, value)) {
    out.Int(value.integer());
  } else if (type.is_floating()) {
    out.Double(ShortestThatReadsBack(type, value));
  } else {
    out.String(LiteralToText(type, value));
  }
}

}  // namespace calve::format
