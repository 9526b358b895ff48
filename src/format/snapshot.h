#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "calve/options.h"

namespace calve::format {

// Plain values.

struct Snapshot {
  int64_t id = 0;
  std::optional<int64_t> parent_id;
  int64_t sequence_number = 0;
  int64_t timestamp_ms = 0;
  /// Empty where a v1 snapshot names its `manifests` inline.
  std::string manifest_list;
  std::vector<std::string> manifests;
  /// Empty where the writer recorded none.
  std::string operation;
  Properties summary;
  std::optional<int32_t> schema_id;
  std::optional<int64_t> first_row_id;
  /// Set where the manifest list is encrypted.
  std::optional<std::string> key_id;
};

struct SnapshotLogEntry {
  int64_t timestamp_ms = 0;
  int64_t snapshot_id = 0;
};

/// A branch or a tag.
struct SnapshotRef {
  int64_t snapshot_id = 0;
  bool is_tag = false;
  std::optional<int64_t> max_ref_age_ms;
  std::optional<int64_t> max_snapshot_age_ms;
  std::optional<int32_t> min_snapshots_to_keep;
};

}  // namespace calve::format
