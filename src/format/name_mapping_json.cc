#include "format/name_mapping_json.h"

namespace calve::format {

Result<NameMapping> NameMappingFromJson(Json json) {
  ARROW_ASSIGN_OR_RAISE(const std::vector<Json> items, json.AsArray());
  NameMapping mapping;
  for (const Json item : items) {
    if (!item.is_object()) return item.Error("expected an object");
    MappedField& field = mapping.emplace_back();
    ARROW_RETURN_NOT_OK(item.ReadOptional("field-id", field.field_id));
    ARROW_RETURN_NOT_OK(item.ReadOptional("names", field.names));
    if (const auto children = item.Find("fields")) {
      ARROW_ASSIGN_OR_RAISE(field.fields, NameMappingFromJson(*children));
    }
  }
  return mapping;
}

void WriteNameMapping(JsonWriter& out, const NameMapping& mapping) {
  out.BeginArray();
  for (const MappedField& field : mapping) {
    out.BeginObject().OptionalInt("field-id", field.field_id).Key("names").BeginArray();
    for (const std::string& name : field.names) out.String(name);
    out.EndArray();
    if (!field.fields.empty()) WriteNameMapping(out.Key("fields"), field.fields);
    out.EndObject();
  }
  out.EndArray();
}

}  // namespace calve::format
