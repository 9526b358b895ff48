#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "format/literal_text.h"
#include "format/metadata_columns.h"
#include "format/spec_json.h"
#include "format/variant.h"
#include "task/entry_json.h"

namespace calve::task {
namespace {

// In the order of MissingFieldIds.
constexpr std::array<std::string_view, 3> kMissingIdPolicies = {"refuse", "name", "position"};

std::vector<int32_t> EveryColumn(const format::Schema& schema) {
  std::vector<int32_t> ids;
  ids.reserve(schema.fields().size());
  for (const format::Field& field : schema.fields()) ids.push_back(field.id);
  return ids;
}

template <typename Items, typename WriteItem>
void WriteUnlessEmpty(JsonWriter& out, std::string_view key, const Items& items,
                      const WriteItem& write) {
  if (items.empty()) return;
  out.Key(key).BeginArray();
  for (const auto& item : items) write(item);
  out.EndArray();
}

// A partition field's type goes with it where the schema would give another: its source may be
// dropped, or promoted since the snapshot.
void WriteSpecs(JsonWriter& out, const ScanContext& context, std::optional<int32_t> written_apart) {
  std::vector<const format::PartitionSpec*> others;
  std::vector<std::pair<int32_t, const format::PartitionField*>> retyped;
  for (const auto& [id, spec] : context.specs) {
    if (id != written_apart) others.push_back(spec.get());
    for (const format::PartitionField& field : spec->fields) {
      const format::TypePtr derived =
          format::PartitionType(field.transform, context.schema->Find(field.source_id));
      if (*derived != *field.type) retyped.emplace_back(id, &field);
    }
  }
  WriteUnlessEmpty(out, "specs", others,
                   [&](const auto* spec) { format::WritePartitionSpec(out, *spec); });
  WriteUnlessEmpty(out, "partition-types", retyped, [&](const auto& item) {
    out.BeginObject().Key("spec-id").Int(item.first).Key("field-id").Int(item.second->field_id);
    format::WriteType(out.Key("type"), *item.second->type);
    out.EndObject();
  });
}

Status ReadSpecs(std::optional<Json> own, Json json, ScanContext& context) {
  ARROW_ASSIGN_OR_RAISE(const std::vector<Json> types, json.FindArray("partition-types"));
  std::map<std::pair<int32_t, int32_t>, format::TypePtr> retyped;
  for (const Json item : types) {
    ARROW_ASSIGN_OR_RAISE(const int32_t spec_id, item.GetId("spec-id"));
    ARROW_ASSIGN_OR_RAISE(const int32_t field_id, item.GetId("field-id"));
    ARROW_ASSIGN_OR_RAISE(const Json name, item.Get("type"));
    ARROW_ASSIGN_OR_RAISE(const format::TypePtr type, format::TypeFromJson(name));
    if (type->is_nested()) return name.Error("a partition value cannot be nested");
    retyped[{spec_id, field_id}] = type;
  }
  ARROW_ASSIGN_OR_RAISE(std::vector<Json> items, json.FindArray("specs"));
  if (own) items.push_back(*own);
  const format::FindSource find_source = [&](int32_t id) { return context.schema->Find(id); };
  for (const Json item : items) {
    ARROW_ASSIGN_OR_RAISE(const int32_t id, item.GetId("spec-id"));
    ARROW_ASSIGN_OR_RAISE(const format::PartitionSpecPtr derived,
                          format::PartitionSpecFromJson(item, find_source));
    auto spec = std::make_shared<format::PartitionSpec>(*derived);
    for (format::PartitionField& field : spec->fields) {
      if (const auto type = retyped.find({id, field.field_id}); type != retyped.end())
        field.type = type->second;
    }
    if (!context.specs.emplace(id, std::move(spec)).second) {
      return item.Get("spec-id")->Error(fmt::format("partition spec id {} is repeated", id));
    }
  }
  return Status::OK();
}

Status ReadColumns(Json json, ScanContext& context) {
  context.projection = EveryColumn(*context.schema);
  ARROW_RETURN_NOT_OK(json.ReadOptional("projection", context.projection));
  for (const int32_t id : context.projection) {
    if (context.readable_schema->Find(id) != nullptr) continue;
    return json.Get("projection")->Error(fmt::format("the schema has no field with id {}", id));
  }
  ARROW_ASSIGN_OR_RAISE(const std::vector<Json> paths, json.FindArray("variant-paths"));
  for (const Json item : paths) {
    KeyPath& path = context.variant_paths.emplace_back();
    ARROW_RETURN_NOT_OK(item.Read("field-id", path.field_id));
    ARROW_RETURN_NOT_OK(item.Read("keys", path.keys));
    if (path.keys.size() > format::kMaxVariantDepth) return item.Error("the path is too long");
  }
  ARROW_ASSIGN_OR_RAISE(const std::vector<Json> dropped, json.FindArray("dropped-columns"));
  for (const Json item : dropped) {
    ARROW_ASSIGN_OR_RAISE(context.dropped_columns.emplace_back(), format::FieldFromJson(item));
  }
  if (const auto mapping = json.Find("name-mapping")) {
    ARROW_ASSIGN_OR_RAISE(context.name_mapping, format::NameMappingFromJson(*mapping));
  }
  return Status::OK();
}

Status ReadSettings(Json json, ScanContext& context) {
  std::string_view policy = kMissingIdPolicies[0];
  ARROW_RETURN_NOT_OK(json.ReadOptional("missing-field-ids", policy));
  const auto* found = std::ranges::find(kMissingIdPolicies, policy);
  if (found == kMissingIdPolicies.end()) {
    return json.Get("missing-field-ids")->Error("expected refuse, name or position");
  }
  context.missing_field_ids = static_cast<MissingFieldIds>(found - kMissingIdPolicies.begin());

  ARROW_RETURN_NOT_OK(json.ReadOptional("limit", context.limit));
  if (context.limit.value_or(0) < 0) return json.Get("limit")->Error("a limit cannot be negative");
  ARROW_RETURN_NOT_OK(json.ReadOptional("prune", context.prune));
  ARROW_RETURN_NOT_OK(json.ReadOptional("trust-record-counts", context.trust_record_counts));
  ARROW_ASSIGN_OR_RAISE(const std::vector<Json> relocations, json.FindArray("relocations"));
  for (const Json item : relocations) {
    Relocation& relocation = context.relocations.emplace_back();
    ARROW_RETURN_NOT_OK(item.Read("from", relocation.from));
    ARROW_RETURN_NOT_OK(item.Read("to", relocation.to));
  }
  if (const auto origin = json.Find("catalog")) {
    ARROW_RETURN_NOT_OK(origin->Read("name", context.origin.catalog));
    ARROW_RETURN_NOT_OK(origin->Read("table", context.origin.table));
  }
  if (const auto key = json.Find("wrapped-key")) {
    format::WrappedKey& wrapped = context.wrapped_key.emplace();
    ARROW_RETURN_NOT_OK(key->Read("key-id", wrapped.key_id));
    ARROW_ASSIGN_OR_RAISE(wrapped.bytes, ReadHex(*key, "bytes"));
  }
  ARROW_RETURN_NOT_OK(json.ReadOptional("table-id", context.table_id));
  return json.ReadOptional("snapshot-id", context.snapshot_id);
}

}  // namespace

Status CheckVersion(Json json, std::string_view key, std::string_view what, int64_t newest) {
  int64_t version = 0;
  ARROW_RETURN_NOT_OK(json.Read(key, version));
  if (version < 1) return json.Get(key)->Error("versions start at 1");
  if (version <= newest) return Status::OK();
  return Status::NotImplemented(
      fmt::format("the {} has format version {}, and this calve reads up to version {}; upgrade it",
                  what, version, newest));
}

void WriteContext(JsonWriter& out, const ScanContext& context,
                  std::optional<int32_t> written_apart) {
  out.BeginObject();
  if (!context.table_id.empty()) out.Key("table-id").String(context.table_id);
  out.OptionalInt("snapshot-id", context.snapshot_id);
  if (!context.origin.catalog.empty()) {
    out.Key("catalog").BeginObject().Key("name").String(context.origin.catalog);
    out.Key("table").String(context.origin.table).EndObject();
  }
  if (const auto& key = context.wrapped_key) {
    out.Key("wrapped-key").BeginObject().Key("key-id").String(key->key_id);
    out.Key("bytes").String(format::FormatHex(key->bytes)).EndObject();
  }
  WriteSpecs(out, context, written_apart);
  if (context.projection != EveryColumn(*context.schema))
    out.Key("projection").Ints(context.projection);
  WriteUnlessEmpty(out, "variant-paths", context.variant_paths, [&](const KeyPath& path) {
    out.BeginObject().Key("field-id").Int(path.field_id).Key("keys").Strings(path.keys).EndObject();
  });
  WriteUnlessEmpty(out, "dropped-columns", context.dropped_columns,
                   [&](const format::Field& field) { format::WriteField(out, field); });
  if (context.name_mapping)
    format::WriteNameMapping(out.Key("name-mapping"), *context.name_mapping);
  if (context.missing_field_ids != MissingFieldIds::kRefuse) {
    out.Key("missing-field-ids")
        .String(kMissingIdPolicies[static_cast<size_t>(context.missing_field_ids)]);
  }
  out.OptionalInt("limit", context.limit);
  if (!context.prune) out.Key("prune").Bool(false);
  if (!context.trust_record_counts) out.Key("trust-record-counts").Bool(false);
  WriteUnlessEmpty(out, "relocations", context.relocations, [&](const Relocation& relocation) {
    out.BeginObject().Key("from").String(relocation.from);
    out.Key("to").String(relocation.to).EndObject();
  });
  out.EndObject();
}

Result<ScanContextPtr> ContextFromJson(Json schema, std::optional<Json> spec,
                                       std::optional<Json> context) {
  ARROW_ASSIGN_OR_RAISE(const JsonDocument defaults, JsonDocument::Parse("{}"));
  const Json json = context.value_or(defaults.root());
  if (!json.is_object()) return json.Error("expected an object");

  auto result = std::make_shared<ScanContext>();
  ARROW_ASSIGN_OR_RAISE(result->schema, format::SchemaFromJson(schema));
  ARROW_RETURN_NOT_OK(ReadSpecs(spec, json, *result));
  const Status indexed =
      format::WithMetadataColumns(*result->schema, result->specs).Value(&result->readable_schema);
  if (!indexed.ok()) return schema.Error(indexed.message());
  ARROW_RETURN_NOT_OK(ReadColumns(json, *result));
  ARROW_RETURN_NOT_OK(ReadSettings(json, *result));
  return result;
}

}  // namespace calve::task
