#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "format/partition_spec.h"

namespace calve::format {

enum class Content : uint8_t { kData, kPositionDeletes, kEqualityDeletes };
enum class FileFormat : uint8_t { kParquet, kOrc, kAvro, kPuffin };
/// In that order.
inline constexpr std::array<std::string_view, 4> kFormatNames = {"parquet", "orc", "avro",
                                                                 "puffin"};

/// What a manifest records of one column of one file. Absent means unknown.
struct ColumnMetrics {
  int32_t field_id = 0;
  std::optional<int64_t> size;
  std::optional<int64_t> value_count;
  std::optional<int64_t> null_count;
  std::optional<int64_t> nan_count;
  /// In the spec's binary form, at the width that the column had when the file was written.
  std::optional<std::string> lower_bound;
  std::optional<std::string> upper_bound;

  bool operator==(const ColumnMetrics& other) const = default;
};

/// A data file, a delete file or a deletion vector. Shared as immutable, and so thread-safe.
struct ContentFile {
  Content content = Content::kData;
  /// As recorded: literal, and before any relocation.
  std::string path;
  FileFormat format = FileFormat::kParquet;
  int32_t spec_id = 0;
  PartitionValues partition;
  /// As recorded, which is sometimes wrong. Negative where it is unknown.
  int64_t record_count = 0;
  /// As recorded, which is sometimes wrong.
  int64_t file_size = 0;
  /// Sorted by field id. A plan keeps only the columns that it needs.
  std::vector<ColumnMetrics> metrics;
  /// One bit for each metrics map that the file's JSON gave, if only as empty, so that it can be
  /// written back the same. An empty map says no more than a missing one.
  uint8_t metric_maps_given = 0;
  /// A secret, unless it is sealed.
  std::optional<std::string> key_metadata;
  std::vector<int64_t> split_offsets;
  std::vector<int32_t> equality_ids;
  std::optional<int32_t> sort_order_id;
  std::optional<int64_t> first_row_id;
  std::optional<std::string> referenced_data_file;
  std::optional<int64_t> content_offset;
  std::optional<int64_t> content_size;
  /// The data sequence number, from the manifest entry. Java's task JSON does not carry it.
  std::optional<int64_t> sequence_number;

  bool is_deletion_vector() const { return format == FileFormat::kPuffin; }
  /// Null where nothing is recorded for the column.
  const ColumnMetrics* FindMetrics(int32_t field_id) const {
    const auto found = std::ranges::lower_bound(metrics, field_id, {}, &ColumnMetrics::field_id);
    return found != metrics.end() && found->field_id == field_id ? &*found : nullptr;
  }

  bool operator==(const ContentFile& other) const = default;
};

using ContentFilePtr = std::shared_ptr<const ContentFile>;

}  // namespace calve::format
