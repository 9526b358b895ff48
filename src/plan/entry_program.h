#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "avro/projection.h"
#include "plan/partition_reader.h"

namespace calve::plan {

/// How to read the manifest entries of one writer's schema and one spec. Immutable and thread-safe.
struct EntryProgram {
  /// The slots that `projection` fills.
  enum Field : uint8_t {
    kStatus,
    kSnapshotId,
    kSequenceNumber,
    kFileSequenceNumber,
    kDataFile,
    kContent,
    kPath,
    kFormat,
    kPartition,
    kRecordCount,
    kFileSize,
    kColumnSizes,
    kValueCounts,
    kNullCounts,
    kNanCounts,
    kLowerBounds,
    kUpperBounds,
    kKeyMetadata,
    kSplitOffsets,
    kEqualityIds,
    kSortOrderId,
    kFirstRowId,
    kReferencedDataFile,
    kContentOffset,
    kContentSize,
    kFieldCount,
  };

  avro::NodePtr schema;
  avro::Projection projection;
  PartitionReader partition;
};

/// The programs of one plan, whose manifests nearly all have one schema. Thread-safe.
class EntryPrograms {
 public:
  /// The program lives as long as this object. A spec id must always mean the same spec.
  Result<const EntryProgram*> Get(std::string_view avro_schema, const format::PartitionSpec& spec);

 private:
  std::mutex mutex_;
  std::map<int32_t, std::map<std::string, EntryProgram, std::less<>>> by_spec_;
};

}  // namespace calve::plan
