#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "format/encrypted_key.h"
#include "format/lazy_list.h"
#include "format/partition_spec.h"
#include "format/schema.h"
#include "format/snapshot.h"

namespace calve::format {

Result<SchemaPtr> SchemaFromJson(Json json);
Result<Snapshot> SnapshotFromJson(Json json);

struct SortField {
  /// The first, for a transform that takes several.
  int32_t source_id = 0;
  Transform transform;
  bool descending = false;
  bool nulls_first = true;
};

/// By id. An order with no fields is no order.
using SortOrders = std::map<int32_t, std::vector<SortField>>;

/// An earlier metadata file.
struct MetadataLogEntry {
  int64_t timestamp_ms = 0;
  std::string file;
};

/// One metadata file, of format version 1 to 3. Shared as immutable, and so thread-safe.
struct TableMetadata {
  int format_version = 1;
  /// Empty where a v1 table has none.
  std::string uuid;
  std::string location;
  int64_t last_updated_ms = 0;
  /// 0 where it is not recorded.
  int64_t last_sequence_number = 0;
  /// In the file's order.
  LazyList<SchemaPtr, SchemaFromJson> schemas;
  /// Among them, in the same order, each that is the last to have some field. Any but the current
  /// one may be cut down to those fields.
  std::vector<SchemaPtr> last_schemas;
  SchemaPtr current_schema;
  /// Typed by the current schema, or for a dropped source by the last schema that had it.
  SpecsById specs;
  int32_t default_spec_id = 0;
  Properties properties;
  /// Unset also where the property cannot be read, which matters only to files without field ids.
  std::optional<NameMapping> name_mapping;
  std::optional<int64_t> current_snapshot_id;
  /// In the file's order.
  LazyList<Snapshot, SnapshotFromJson> snapshots;
  std::vector<SnapshotLogEntry> snapshot_log;
  /// Holds "main" whenever there is a current snapshot.
  std::map<std::string, SnapshotRef> refs;
  /// Few scans need these, so a fault in one is kept for whoever asks for it.
  Result<SortOrders> sort_orders = SortOrders();
  int32_t default_sort_order_id = 0;
  Result<std::vector<MetadataLogEntry>> metadata_log = std::vector<MetadataLogEntry>();
  Result<EncryptedKeys> encryption_keys = EncryptedKeys();
  /// Set where a catalog may have left out the snapshots that no ref names. It gives this state of
  /// the table with all of them, and blocks until it has first succeeded.
  std::function<Result<std::shared_ptr<const TableMetadata>>()> with_history;

  /// Each null where there is none.
  const Snapshot* FindSnapshot(int64_t id) const { return snapshots.Find(id); }
  SchemaPtr FindSchema(int32_t schema_id) const;
  /// The current schema if it has this field, else the last of `last_schemas` that has.
  SchemaPtr FindSchemaWithField(int32_t field_id) const;
};

using TableMetadataPtr = std::shared_ptr<const TableMetadata>;

/// Checks all of a metadata file's text, in little more memory than its largest schema takes.
Result<TableMetadataPtr> ParseTableMetadata(std::string_view text);

/// Values should be strings; any other is kept as its JSON. Empty where `json` is no object.
Properties PropertiesFromJson(const std::optional<Json>& json);

}  // namespace calve::format
