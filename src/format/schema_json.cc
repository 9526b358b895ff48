#include <fmt/format.h>

#include <unordered_set>

#include "format/spec_json.h"

namespace calve::format {
namespace {

// Low enough that a task, a shard and a Parquet file can each hold such a type within their limits.
constexpr int kMaxTypeDepth = 100;

// Reads one tree of types, in which no id may come twice.
class TypeReader {
 public:
  Result<TypePtr> ReadType(Json json) {
    if (json.is_string()) {
      if (TypePtr type = PrimitiveFromName(*json.AsString())) return type;
      return json.Error(
          fmt::format("{:.80} is not an Iceberg type that calve knows", json.ToString()));
    }
    std::string_view kind;
    ARROW_RETURN_NOT_OK(json.Read("type", kind));
    if (kind == "struct") {
      ARROW_ASSIGN_OR_RAISE(std::vector<Field> fields, ReadFields(json));
      return StructType(std::move(fields));
    }
    if (kind == "list") {
      ARROW_ASSIGN_OR_RAISE(Field element, ReadChild(json, "element"));
      return ListType(std::move(element));
    }
    if (kind != "map") return json.Get("type")->Error("expected struct, list or map");
    ARROW_ASSIGN_OR_RAISE(Field key, ReadChild(json, "key"));
    ARROW_ASSIGN_OR_RAISE(Field value, ReadChild(json, "value"));
    return MapType(std::move(key), std::move(value));
  }

  Result<std::vector<Field>> ReadFields(Json json) {
    ARROW_ASSIGN_OR_RAISE(const std::vector<Json> items, json.GetArray("fields"));
    std::vector<Field> fields;
    fields.reserve(items.size());
    for (const Json item : items) {
      ARROW_ASSIGN_OR_RAISE(fields.emplace_back(), ReadField(item));
    }
    return fields;
  }

  Result<Field> ReadField(Json json) {
    ARROW_ASSIGN_OR_RAISE(Field field, ReadIdAndType(json, "id", "type"));
    ARROW_RETURN_NOT_OK(json.Read("name", field.name));
    ARROW_RETURN_NOT_OK(json.Read("required", field.required));
    if (const auto doc = json.Find("doc"); doc && doc->is_string()) field.doc = *doc->AsString();
    if (const auto value = json.Find("initial-default")) {
      ARROW_ASSIGN_OR_RAISE(field.initial_default, LiteralFromJson(*field.type, *value));
    }
    if (const auto value = json.Find("write-default")) {
      field.write_default =
          LiteralFromJson(*field.type, *value, &Field::write_default).ValueOr(Literal());
    }
    return field;
  }

 private:
  Result<Field> ReadChild(Json json, const std::string& name) {
    ARROW_ASSIGN_OR_RAISE(Field field, ReadIdAndType(json, name + "-id", name));
    if (name != "key") ARROW_RETURN_NOT_OK(json.Read(name + "-required", field.required));
    return field;
  }

  Result<Field> ReadIdAndType(Json json, std::string_view id_key, std::string_view type_key) {
    Field field;
    ARROW_ASSIGN_OR_RAISE(field.id, json.GetId(id_key));
    if (!ids_.insert(field.id).second) {
      return json.Get(id_key)->Error(fmt::format("field id {} is repeated", field.id));
    }
    ARROW_ASSIGN_OR_RAISE(const Json type, json.Get(type_key));
    if (type.is_object() && depth_ == kMaxTypeDepth) {
      return Status::Invalid("the schema is nested more than ", kMaxTypeDepth, " deep");
    }
    ++depth_;
    ARROW_ASSIGN_OR_RAISE(field.type, ReadType(type));
    --depth_;
    return field;
  }

  std::unordered_set<int32_t> ids_;
  int depth_ = 0;
};

void WriteFields(JsonWriter& out, const std::vector<Field>& fields) {
  out.Key("fields").BeginArray();
  for (const Field& field : fields) WriteField(out, field);
  out.EndArray();
}

}  // namespace

Result<TypePtr> TypeFromJson(Json json) { return TypeReader().ReadType(json); }

Result<Field> FieldFromJson(Json json) { return TypeReader().ReadField(json); }

Result<SchemaPtr> SchemaFromJson(Json json) {
  std::string_view kind = "struct";
  ARROW_RETURN_NOT_OK(json.ReadOptional("type", kind));
  if (kind != "struct") return json.Get("type")->Error("a schema is a struct");
  ARROW_ASSIGN_OR_RAISE(std::vector<Field> fields, TypeReader().ReadFields(json));
  int32_t schema_id = 0;
  if (const auto id = json.Find("schema-id")) {
    ARROW_ASSIGN_OR_RAISE(schema_id, id->AsId());
  }
  ARROW_ASSIGN_OR_RAISE(const std::vector<Json> items, json.FindArray("identifier-field-ids"));
  std::vector<int32_t> identifiers;
  for (const Json item : items) {
    ARROW_ASSIGN_OR_RAISE(identifiers.emplace_back(), item.AsId());
  }
  return Schema::Make(std::move(fields), schema_id, std::move(identifiers));
}

void WriteType(JsonWriter& out, const Type& type) {
  if (!type.is_nested()) {
    out.String(type.ToString());
    return;
  }
  out.BeginObject().Key("type");
  if (type.id == TypeId::kStruct) {
    WriteFields(out.String("struct"), type.fields);
  } else {
    out.String(type.id == TypeId::kList ? "list" : "map");
    for (const Field& child : type.fields) {
      out.Key(child.name + "-id").Int(child.id);
      WriteType(out.Key(child.name), *child.type);
      if (child.name != "key") out.Key(child.name + "-required").Bool(child.required);
    }
  }
  out.EndObject();
}

void WriteField(JsonWriter& out, const Field& field) {
  out.BeginObject().Key("id").Int(field.id).Key("name").String(field.name);
  WriteType(out.Key("required").Bool(field.required).Key("type"), *field.type);
  if (!field.doc.empty()) out.Key("doc").String(field.doc);
  if (!field.initial_default.is_null()) {
    WriteLiteral(out.Key("initial-default"), *field.type, field.initial_default);
  }
  if (!field.write_default.is_null()) {
    WriteLiteral(out.Key("write-default"), *field.type, field.write_default);
  }
  out.EndObject();
}

void WriteSchema(JsonWriter& out, const Schema& schema) {
  out.BeginObject().Key("type").String("struct").Key("schema-id").Int(schema.schema_id());
  out.OptionalInts("identifier-field-ids", schema.identifier_field_ids());
  WriteFields(out, schema.fields());
  out.EndObject();
}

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
    out.BeginObject().OptionalInt("field-id", field.field_id).Key("names").Strings(field.names);
    if (!field.fields.empty()) WriteNameMapping(out.Key("fields"), field.fields);
    out.EndObject();
  }
  out.EndArray();
}

}  // namespace calve::format
