#pragma once

#include <cstdint>
#include <limits>

#include "format/partition_spec.h"
#include "format/schema.h"

namespace calve::format {

// The spec's reserved field ids.
inline constexpr int32_t kMaxFieldId = std::numeric_limits<int32_t>::max();
inline constexpr int32_t kFileColumnId = kMaxFieldId - 1;
inline constexpr int32_t kPosColumnId = kMaxFieldId - 2;
inline constexpr int32_t kSpecIdColumnId = kMaxFieldId - 4;
inline constexpr int32_t kPartitionColumnId = kMaxFieldId - 5;
inline constexpr int32_t kDeletePathColumnId = kMaxFieldId - 101;
inline constexpr int32_t kDeletePosColumnId = kMaxFieldId - 102;
inline constexpr int32_t kRowIdColumnId = kMaxFieldId - 107;
inline constexpr int32_t kLastUpdatedColumnId = kMaxFieldId - 108;

/// A table with a thousand columns reuses partition field ids, so the fields inside `_partition`
/// have this added to theirs.
inline constexpr int32_t kPartitionFieldIdOffset = 1 << 30;

/// True for the metadata columns and for the fields inside `_partition`.
inline bool IsMetadataColumn(int32_t field_id) { return field_id >= kPartitionFieldIdOffset; }

/// The struct that every spec's values fit: each partition field once, by rising field id.
TypePtr UnifiedPartitionType(const SpecsById& specs);

/// `schema` followed by `_file`, `_pos`, `_spec_id`, `_partition`, `_row_id` and
/// `_last_updated_sequence_number`, less any whose name a real column has. Column names and filters
/// are resolved against this.
Result<SchemaPtr> WithMetadataColumns(const Schema& schema, const SpecsById& specs);

}  // namespace calve::format
