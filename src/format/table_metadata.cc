#include "format/table_metadata.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "base/json_parts.h"
#include "base/text.h"
#include "format/spec_json.h"

namespace calve::format {
namespace {

constexpr int kNewestFormatVersion = 3;
constexpr int64_t kNoSnapshot = -1;

// A metadata file, whose lists that grow with the table's age are parsed an item at a time.
struct MetadataJson {
  Status ForEach(std::string_view key, const VisitItem& visit) const {
    if (const auto list = lists.find(key); list != lists.end()) {
      return ForEachItem(list->second, fmt::format("$.{}", key), visit);
    }
    ARROW_ASSIGN_OR_RAISE(const std::vector<Json> items, root.FindArray(key));
    for (const Json item : items) ARROW_RETURN_NOT_OK(visit(item, item.ToString()));
    return Status::OK();
  }

  Status CheckSyntax(std::string_view key) const {
    if (!lists.contains(key)) return Status::OK();
    return ForEach(key, [](Json, std::string_view) { return Status::OK(); });
  }

  Json root;
  std::map<std::string_view, std::string_view> lists;
};

std::optional<NameMapping> FindNameMapping(const Properties& properties) {
  const auto text = properties.find("schema.name-mapping.default");
  if (text == properties.end()) return std::nullopt;
  const Result<JsonDocument> document = JsonDocument::Parse(text->second);
  if (!document.ok()) return std::nullopt;
  Result<NameMapping> mapping = NameMappingFromJson(document->root());
  if (!mapping.ok()) return std::nullopt;
  return *std::move(mapping);
}

// A few writers draw ids from the unsigned range. An id is only compared, so its 64 bits will do.
Status ReadSnapshotId(Json json, std::string_view key, int64_t& id) {
  ARROW_ASSIGN_OR_RAISE(const Json member, json.Get(key));
  if (member.AsInt64().Value(&id).ok()) return Status::OK();
  const std::optional<uint64_t> wide = ParseNumber<uint64_t>(member.ToString());
  if (!wide || !member.is_integer()) return member.AsInt64().status();
  id = static_cast<int64_t>(*wide);
  return Status::OK();
}

// `kNoSnapshot` where there is none.
Result<int64_t> FindSnapshotId(Json json, std::string_view key) {
  int64_t id = kNoSnapshot;
  if (json.Find(key)) ARROW_RETURN_NOT_OK(ReadSnapshotId(json, key, id));
  return id;
}

void NoteHolder(const std::vector<Field>& fields, size_t schema,
                std::unordered_map<int32_t, size_t>& last_holders) {
  for (const Field& field : fields) {
    last_holders[field.id] = schema;
    NoteHolder(field.type->fields, schema, last_holders);
  }
}

// Whole, these could be all of the schemas, for a table whose columns come and go.
Status KeepLastSchemas(const std::unordered_map<int32_t, size_t>& last_holders,
                       TableMetadata& table) {
  std::map<size_t, std::vector<int32_t>> ids_by_holder;
  for (const auto& [id, holder] : last_holders) ids_by_holder[holder].push_back(id);
  for (auto& [holder, ids] : ids_by_holder) {
    SchemaPtr schema = table.schemas.Copy(holder);
    if (schema != table.current_schema) {
      std::ranges::sort(ids);
      ARROW_ASSIGN_OR_RAISE(std::vector<Field> fields, schema->Select(ids));
      ARROW_ASSIGN_OR_RAISE(schema, Schema::Make(std::move(fields), schema->schema_id()));
    }
    table.last_schemas.push_back(std::move(schema));
  }
  return Status::OK();
}

Status ReadSchemas(const MetadataJson& file, TableMetadata& table) {
  std::unordered_map<int32_t, size_t> last_holders;
  const auto add = [&](Json item, std::string_view text) {
    ARROW_ASSIGN_OR_RAISE(const SchemaPtr schema, SchemaFromJson(item));
    if (const SchemaPtr first = table.FindSchema(schema->schema_id())) {
      if (first->fields() == schema->fields()) return Status::OK();
      return item.Error(fmt::format("schema id {} is repeated", schema->schema_id()));
    }
    NoteHolder(schema->fields(), table.schemas.size(), last_holders);
    // Most tables have no other.
    if (table.schemas.empty()) {
      table.schemas.Add(schema->schema_id(), schema);
    } else {
      table.schemas.AddText(schema->schema_id(), text);
    }
    return Status::OK();
  };
  ARROW_RETURN_NOT_OK(file.ForEach("schemas", add));
  const Json json = file.root;
  if (table.schemas.empty()) {
    if (!json.Find("schema")) return json.Error("has neither schemas nor schema");
    ARROW_RETURN_NOT_OK(add(*json.Find("schema"), ""));
  }
  int32_t current_id = table.schemas[0]->schema_id();
  if (table.schemas.size() > 1 || json.Find("current-schema-id")) {
    ARROW_ASSIGN_OR_RAISE(current_id, json.GetId("current-schema-id"));
  }
  table.current_schema = table.FindSchema(current_id);
  if (table.current_schema) return KeepLastSchemas(last_holders, table);
  return json.Get("current-schema-id")->Error(fmt::format("there is no schema {}", current_id));
}

Status ReadSpecs(Json json, TableMetadata& table) {
  ARROW_ASSIGN_OR_RAISE(std::vector<Json> items, json.FindArray("partition-specs"));
  if (items.empty() && json.Find("partition-spec")) items = {*json.Find("partition-spec")};
  if (items.empty()) return json.Error("has neither partition-specs nor partition-spec");
  const FindSource find_source = [&table](int32_t id) {
    const SchemaPtr schema = table.FindSchemaWithField(id);
    return schema ? schema->Find(id) : nullptr;
  };
  for (const Json item : items) {
    ARROW_ASSIGN_OR_RAISE(const PartitionSpecPtr spec, PartitionSpecFromJson(item, find_source));
    if (!table.specs.emplace(spec->spec_id, spec).second) {
      return item.Error(fmt::format("partition spec id {} is repeated", spec->spec_id));
    }
  }
  // Only writers depend on the default, so a wrong one is no reason to refuse the table.
  ARROW_RETURN_NOT_OK(json.ReadOptional("default-spec-id", table.default_spec_id));
  if (!table.specs.contains(table.default_spec_id))
    table.default_spec_id = table.specs.rbegin()->first;
  return Status::OK();
}

Result<SortField> SortFieldFromJson(Json json) {
  SortField field;
  ARROW_ASSIGN_OR_RAISE(const std::vector<Json> sources, json.FindArray("source-ids"));
  ARROW_ASSIGN_OR_RAISE(field.source_id,
                        sources.empty() ? json.GetId("source-id") : sources.front().AsId());
  std::string_view transform;
  std::string_view direction;
  std::string_view nulls;
  ARROW_RETURN_NOT_OK(json.Read("transform", transform) & json.Read("direction", direction) &
                      json.Read("null-order", nulls));
  field.transform = Transform::Parse(transform);
  field.descending = AsciiLower(direction) == "desc";
  field.nulls_first = AsciiLower(nulls) == "nulls-first";
  return field;
}

Result<SortOrders> ReadSortOrders(Json json, int32_t& default_id) {
  ARROW_RETURN_NOT_OK(json.ReadOptional("default-sort-order-id", default_id));
  ARROW_ASSIGN_OR_RAISE(const std::vector<Json> items, json.FindArray("sort-orders"));
  SortOrders orders;
  for (const Json item : items) {
    ARROW_ASSIGN_OR_RAISE(const int32_t id, item.GetId("order-id"));
    ARROW_ASSIGN_OR_RAISE(const std::vector<Json> fields, item.FindArray("fields"));
    std::vector<SortField>& order = orders[id] = {};
    for (const Json field : fields) {
      ARROW_ASSIGN_OR_RAISE(order.emplace_back(), SortFieldFromJson(field));
    }
  }
  return orders;
}

Result<std::vector<MetadataLogEntry>> ReadMetadataLog(const MetadataJson& file) {
  std::vector<MetadataLogEntry> log;
  ARROW_RETURN_NOT_OK(file.ForEach("metadata-log", [&](Json item, std::string_view /*text*/) {
    MetadataLogEntry& entry = log.emplace_back();
    return item.Read("timestamp-ms", entry.timestamp_ms) & item.Read("metadata-file", entry.file);
  }));
  return log;
}

// All of it that can be at fault.
Result<Snapshot> SnapshotWithoutSummary(Json json) {
  Snapshot snapshot;
  ARROW_RETURN_NOT_OK(ReadSnapshotId(json, "snapshot-id", snapshot.id));
  ARROW_ASSIGN_OR_RAISE(snapshot.parent_id, FindSnapshotId(json, "parent-snapshot-id"));
  if (snapshot.parent_id == kNoSnapshot) snapshot.parent_id.reset();
  ARROW_RETURN_NOT_OK(json.ReadOptional("sequence-number", snapshot.sequence_number));
  ARROW_RETURN_NOT_OK(json.Read("timestamp-ms", snapshot.timestamp_ms));
  ARROW_RETURN_NOT_OK(json.ReadOptional("manifest-list", snapshot.manifest_list));
  if (snapshot.manifest_list.empty()) {
    if (!json.Find("manifests")) return json.Error("has neither manifest-list nor manifests");
    ARROW_RETURN_NOT_OK(json.Read("manifests", snapshot.manifests));
  }
  ARROW_RETURN_NOT_OK(json.ReadOptional("schema-id", snapshot.schema_id));
  ARROW_RETURN_NOT_OK(json.ReadOptional("first-row-id", snapshot.first_row_id));
  ARROW_RETURN_NOT_OK(json.ReadOptional("key-id", snapshot.key_id));
  return snapshot;
}

Status ReadSnapshots(const MetadataJson& file, TableMetadata& table) {
  ARROW_RETURN_NOT_OK(file.ForEach("snapshots", [&](Json item, std::string_view text) {
    ARROW_ASSIGN_OR_RAISE(const Snapshot snapshot, SnapshotWithoutSummary(item));
    const Snapshot* first = table.FindSnapshot(snapshot.id);
    if (first == nullptr) {
      table.snapshots.AddText(snapshot.id, text);
    } else if (first->manifest_list != snapshot.manifest_list ||
               first->manifests != snapshot.manifests) {
      return item.Error(fmt::format("snapshot id {} is repeated", snapshot.id));
    }
    return Status::OK();
  }));
  return file.ForEach("snapshot-log", [&](Json item, std::string_view /*text*/) {
    SnapshotLogEntry& entry = table.snapshot_log.emplace_back();
    ARROW_RETURN_NOT_OK(item.Read("timestamp-ms", entry.timestamp_ms));
    return ReadSnapshotId(item, "snapshot-id", entry.snapshot_id);
  });
}

Status ReadRefs(Json json, TableMetadata& table) {
  const std::optional<Json> refs = json.Find("refs");
  if (!refs) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const auto members, refs->AsObject());
  for (const auto& [name, item] : members) {
    SnapshotRef& ref = table.refs[std::string(name)];
    std::string_view type;
    ARROW_RETURN_NOT_OK(ReadSnapshotId(item, "snapshot-id", ref.snapshot_id));
    ARROW_RETURN_NOT_OK(item.Read("type", type));
    ref.is_tag = AsciiLower(type) == "tag";
    ARROW_RETURN_NOT_OK(item.ReadOptional("max-ref-age-ms", ref.max_ref_age_ms));
    ARROW_RETURN_NOT_OK(item.ReadOptional("max-snapshot-age-ms", ref.max_snapshot_age_ms));
    ARROW_RETURN_NOT_OK(item.ReadOptional("min-snapshots-to-keep", ref.min_snapshots_to_keep));
  }
  return Status::OK();
}

Result<EncryptedKeys> ReadEncryptionKeys(const MetadataJson& file) {
  EncryptedKeys keys;
  ARROW_RETURN_NOT_OK(file.ForEach("encryption-keys", [&](Json item, std::string_view) {
    std::string id;
    ARROW_RETURN_NOT_OK(item.Read("key-id", id));
    EncryptedKey& key = keys[id];
    key.timestamp = PropertiesFromJson(item.Find("properties"))["KEY_TIMESTAMP"];
    return item.Read("encrypted-key-metadata", key.metadata) &
           item.ReadOptional("encrypted-by-id", key.encrypted_by);
  }));
  return keys;
}

// The spec says it twice, and either may be left out.
Status ReadCurrentSnapshot(Json json, TableMetadata& table) {
  ARROW_ASSIGN_OR_RAISE(int64_t current, FindSnapshotId(json, "current-snapshot-id"));
  const auto main = table.refs.find("main");
  const int64_t head = main == table.refs.end() ? kNoSnapshot : main->second.snapshot_id;
  if (current == kNoSnapshot) current = head;
  if (current == kNoSnapshot) {
    table.refs.erase("main");
    return Status::OK();
  }
  if (head != kNoSnapshot && head != current) {
    return json.Error(
        fmt::format("the current snapshot is {}, but the branch main is at {}", current, head));
  }
  if (table.FindSnapshot(current) == nullptr) {
    return json.Error(fmt::format("the current snapshot, {}, is not among the snapshots", current));
  }
  table.current_snapshot_id = current;
  table.refs["main"].snapshot_id = current;
  return Status::OK();
}

}  // namespace

Result<Snapshot> SnapshotFromJson(Json json) {
  ARROW_ASSIGN_OR_RAISE(Snapshot snapshot, SnapshotWithoutSummary(json));
  snapshot.summary = PropertiesFromJson(json.Find("summary"));
  if (auto operation = snapshot.summary.extract("operation"))
    snapshot.operation = std::move(operation.mapped());
  return snapshot;
}

SchemaPtr TableMetadata::FindSchema(int32_t schema_id) const {
  const SchemaPtr* schema = schemas.Find(schema_id);
  return schema ? *schema : nullptr;
}

SchemaPtr TableMetadata::FindSchemaWithField(int32_t field_id) const {
  if (current_schema->Find(field_id) != nullptr) return current_schema;
  for (size_t i = last_schemas.size(); i-- > 0;) {
    if (last_schemas[i]->Find(field_id) != nullptr) return last_schemas[i];
  }
  return nullptr;
}

Result<TableMetadataPtr> ParseTableMetadata(std::string_view text) {
  const CutObject cut = CutMembers(text,
                                   {"schemas", "snapshots", "snapshot-log", "metadata-log",
                                    "statistics", "partition-statistics", "encryption-keys"},
                                   '[');
  ARROW_ASSIGN_OR_RAISE(const JsonDocument document, JsonDocument::Parse(cut.rest));
  const Json json = document.root();
  if (json.Has("view-uuid")) {
    return Status::NotImplemented("this is a view, and views are not supported; name a table");
  }
  const MetadataJson file{json, cut.values};
  auto table = std::make_shared<TableMetadata>();
  ARROW_RETURN_NOT_OK(json.Read("format-version", table->format_version));
  if (table->format_version < 1 || table->format_version > kNewestFormatVersion) {
    return Status::NotImplemented("the table has format version ", table->format_version,
                                  ", and calve reads versions 1 to ", kNewestFormatVersion);
  }
  ARROW_RETURN_NOT_OK(json.ReadOptional("table-uuid", table->uuid));
  ARROW_RETURN_NOT_OK(json.Read("location", table->location));
  ARROW_RETURN_NOT_OK(json.ReadOptional("last-updated-ms", table->last_updated_ms));
  // No scan needs it, so a fault in it refuses no table.
  if (!json.ReadOptional("last-sequence-number", table->last_sequence_number).ok()) {
    table->last_sequence_number = 0;
  }
  table->properties = PropertiesFromJson(json.Find("properties"));
  table->name_mapping = FindNameMapping(table->properties);
  table->sort_orders = ReadSortOrders(json, table->default_sort_order_id);
  table->metadata_log = ReadMetadataLog(file);
  if (!table->metadata_log.ok()) ARROW_RETURN_NOT_OK(file.CheckSyntax("metadata-log"));
  table->encryption_keys = ReadEncryptionKeys(file);
  if (!table->encryption_keys.ok()) ARROW_RETURN_NOT_OK(file.CheckSyntax("encryption-keys"));
  for (const char* unused : {"statistics", "partition-statistics"}) {
    ARROW_RETURN_NOT_OK(file.CheckSyntax(unused));
  }
  for (const auto read : {ReadSchemas, ReadSnapshots}) ARROW_RETURN_NOT_OK(read(file, *table));
  for (const auto read : {ReadSpecs, ReadRefs, ReadCurrentSnapshot}) {
    ARROW_RETURN_NOT_OK(read(json, *table));
  }
  return table;
}

Properties PropertiesFromJson(const std::optional<Json>& json) {
  Properties properties;
  if (!json || !json->is_object()) return properties;
  const auto members = *json->AsObject();
  for (const auto& [key, value] : members) {
    if (value.is_null()) continue;
    properties[std::string(key)] =
        value.is_string() ? std::string(*value.AsString()) : value.ToString();
  }
  return properties;
}

}  // namespace calve::format
