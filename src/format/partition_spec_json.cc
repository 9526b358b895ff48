#include <fmt/format.h>

#include <unordered_set>

#include "format/spec_json.h"

namespace calve::format {
namespace {

constexpr int32_t kFirstPartitionFieldId = 1000;

Result<PartitionField> PartitionFieldFromJson(Json json, const FindSource& find_source) {
  PartitionField field;
  std::string_view transform;
  ARROW_RETURN_NOT_OK(json.Read("name", field.name));
  ARROW_RETURN_NOT_OK(json.Read("transform", transform));
  field.transform = Transform::Parse(transform);

  ARROW_ASSIGN_OR_RAISE(const std::vector<Json> sources, json.FindArray("source-ids"));
  ARROW_ASSIGN_OR_RAISE(field.source_id,
                        sources.empty() ? json.GetId("source-id") : sources[0].AsId());
  if (sources.size() > 1) {
    field.transform = {Transform::Kind::kUnknown, 0, std::string(transform)};
    for (const Json source : sources) {
      ARROW_ASSIGN_OR_RAISE(field.source_ids.emplace_back(), source.AsId());
    }
  }
  field.type = PartitionType(field.transform, find_source(field.source_id));
  return field;
}

Result<Literal> PartitionValueFromJson(const Type& type, Json json) {
  // Truncating -99.99 gives -100.00, which has a digit more than its column.
  if (type.id == TypeId::kDecimal)
    return LiteralFromJson(*DecimalType(kMaxDigits, type.scale), json);
  // The source column is gone, and such a value only tells partitions apart.
  if (type.id == TypeId::kUnknown && !json.is_null()) {
    return Literal::Bytes(json.is_string() ? std::string(*json.AsString()) : json.ToString());
  }
  return LiteralFromJson(type, json);
}

}  // namespace

Result<PartitionSpecPtr> PartitionSpecFromJson(Json json, const FindSource& find_source) {
  auto spec = std::make_shared<PartitionSpec>();
  if (!json.is_array()) {
    ARROW_ASSIGN_OR_RAISE(spec->spec_id, json.GetId("spec-id"));
  }
  ARROW_ASSIGN_OR_RAISE(const std::vector<Json> items,
                        json.is_array() ? json.AsArray() : json.GetArray("fields"));
  std::unordered_set<int32_t> ids;
  for (const Json item : items) {
    ARROW_ASSIGN_OR_RAISE(PartitionField field, PartitionFieldFromJson(item, find_source));
    field.field_id = kFirstPartitionFieldId + static_cast<int32_t>(spec->fields.size());
    const std::optional<Json> id = item.Find("field-id");
    if (id) {
      ARROW_ASSIGN_OR_RAISE(field.field_id, id->AsId());
    }
    if (!ids.insert(field.field_id).second) {
      return id.value_or(item).Error(
          fmt::format("partition field id {} is repeated", field.field_id));
    }
    spec->fields.push_back(std::move(field));
  }
  return spec;
}

void WritePartitionSpec(JsonWriter& out, const PartitionSpec& spec) {
  out.BeginObject().Key("spec-id").Int(spec.spec_id).Key("fields").BeginArray();
  for (const PartitionField& field : spec.fields) {
    out.BeginObject().Key("name").String(field.name);
    out.Key("transform").String(field.transform.ToString());
    if (field.source_ids.empty()) out.Key("source-id").Int(field.source_id);
    out.OptionalInts("source-ids", field.source_ids);
    out.Key("field-id").Int(field.field_id).EndObject();
  }
  out.EndArray().EndObject();
}

Result<PartitionValues> PartitionFromJson(Json json, const PartitionSpec& spec) {
  std::vector<Json> items;
  size_t given = 0;
  if (json.is_object()) {
    given = std::max(json.AsObject()->size(), spec.fields.size());
  } else {
    ARROW_ASSIGN_OR_RAISE(items, json.AsArray());
    given = items.size();
  }
  if (given != spec.fields.size()) {
    return json.Error(fmt::format("has {} values, but partition spec {} has {} fields", given,
                                  spec.spec_id, spec.fields.size()));
  }
  PartitionValues values(given);
  for (size_t i = 0; i < given; ++i) {
    const PartitionField& field = spec.fields[i];
    const std::optional<Json> item =
        json.is_object() ? json.Find(std::to_string(field.field_id)) : items[i];
    if (!item) continue;
    ARROW_ASSIGN_OR_RAISE(values[i], PartitionValueFromJson(*field.type, *item));
  }
  return values;
}

void WritePartition(JsonWriter& out, const PartitionValues& values, const PartitionSpec& spec) {
  out.BeginArray();
  for (size_t i = 0; i < spec.fields.size(); ++i) {
    WriteLiteral(out, *spec.fields[i].type, i < values.size() ? values[i] : Literal());
  }
  out.EndArray();
}

}  // namespace calve::format
