#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace calve::format {

/// The values that one partition field takes in one manifest. Absent means unknown.
struct PartitionSummary {
  std::optional<bool> contains_null;
  std::optional<bool> contains_nan;
  /// In the spec's binary form.
  std::optional<std::string> lower_bound;
  std::optional<std::string> upper_bound;

  bool operator==(const PartitionSummary& other) const = default;
};

/// Adds a count or a size from a manifest, which may be negative or absurd, to a sum.
inline void AddRecorded(int64_t& sum, int64_t amount) {
  if (amount > 0 && __builtin_add_overflow(sum, amount, &sum)) sum = INT64_MAX;
}

struct FilesAndRows {
  int64_t files = 0;
  int64_t rows = 0;

  bool operator==(const FilesAndRows& other) const = default;
};

/// One entry of a manifest list. A plain value. A manifest that a v1 snapshot names inline has only
/// its path.
struct ManifestFile {
  /// As `added_rows`: the snapshot's summary disagrees with the rows that its list records.
  static constexpr int64_t kContradicted = -1;

  /// Nothing where a count is unknown, or all are left at zero, as some writers do.
  std::optional<FilesAndRows> Live() const {
    if (!added_files || !existing_files || !added_rows || !existing_rows) return std::nullopt;
    if (added_files == 0 && existing_files == 0 && deleted_files <= 0) return std::nullopt;
    FilesAndRows live{*added_files, *added_rows};
    AddRecorded(live.files, *existing_files);
    AddRecorded(live.rows, *existing_rows);
    return live;
  }

  /// As recorded: literal, and before any relocation.
  std::string path;
  /// As recorded, which is sometimes wrong.
  std::optional<int64_t> length;
  /// Where this is absent, the manifest's own header gives it.
  std::optional<int32_t> spec_id;
  bool holds_deletes = false;

  // What the manifest's entries inherit.
  int64_t sequence_number = 0;
  std::optional<int64_t> added_snapshot_id;
  std::optional<int64_t> first_row_id;

  // Absent means unknown, never zero.
  std::optional<int64_t> added_files;
  std::optional<int64_t> existing_files;
  std::optional<int64_t> deleted_files;
  std::optional<int64_t> added_rows;
  std::optional<int64_t> existing_rows;

  /// One for each field of the spec, or none. Planning from a list of manifests does not need them.
  std::vector<PartitionSummary> partitions;
  /// Set where it is encrypted. A secret, unless it is sealed.
  std::optional<std::string> key_metadata;

  bool operator==(const ManifestFile& other) const = default;
};

}  // namespace calve::format
