#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "calve/options.h"
#include "encryption/seal.h"
#include "format/encrypted_key.h"
#include "format/partition_spec.h"
#include "format/schema.h"

namespace calve::task {

/// What to do with a file that has no field ids, where the table has no name mapping.
enum class MissingFieldIds : uint8_t { kRefuse, kByName, kByPosition };

/// A table's name, and that of its catalog: how a worker finds both in its own configuration.
struct CatalogTable {
  std::string catalog;
  std::string table;

  bool operator==(const CatalogTable& other) const = default;
};

/// What a variant holds under some keys.
struct KeyPath {
  int32_t field_id = 0;
  std::vector<std::string> keys;
};

/// What the tasks of one scan share. Shared as immutable, and so thread-safe.
struct ScanContext {
  /// The whole schema that the scan reads by.
  format::SchemaPtr schema;
  /// Every spec of the table, or at the least those of the tasks' files.
  format::SpecsById specs;
  /// `format::WithMetadataColumns` of those two: what `projection` and residuals refer to.
  format::SchemaPtr readable_schema;
  /// Field ids, for `Schema::Select`.
  std::vector<int32_t> projection;
  /// A variant of the projection that has any of these is cut down to them.
  std::vector<KeyPath> variant_paths;
  /// Columns from other schemas of the table that hold fields which `schema` lacks, since an
  /// equality delete may be keyed by one. Each is cut down to one such field.
  std::vector<format::Field> dropped_columns;
  std::optional<format::NameMapping> name_mapping;
  MissingFieldIds missing_field_ids = MissingFieldIds::kRefuse;

  std::optional<int64_t> limit;
  /// Whether statistics may be used to skip rows.
  bool prune = true;
  /// Whether a manifest's row count may stand for a file's own, where nothing contradicts it.
  bool trust_record_counts = true;
  std::vector<Relocation> relocations;

  /// The table's uuid, else its location. Empty for a task that Java wrote.
  std::string table_id;
  std::optional<int64_t> snapshot_id;
  /// Empty for a table that was opened by its path.
  CatalogTable origin;

  /// What a worker has its key service unwrap, to open the sealed keys of files.
  std::optional<format::WrappedKey> wrapped_key;
  /// Closes the keys of files as they are written to JSON, and is not written itself. A context
  /// that was parsed has none, and its tasks' keys are passed on as they came.
  std::optional<encryption::Seal> seal;

  std::string KeyToWrite(const std::string& key_metadata) const {
    return seal && !key_metadata.empty() ? seal->Close(key_metadata) : key_metadata;
  }
};

using ScanContextPtr = std::shared_ptr<const ScanContext>;

}  // namespace calve::task
