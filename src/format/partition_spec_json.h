#pragma once

#include <functional>

#include "base/json.h"
#include "base/json_writer.h"
#include "format/partition_spec.h"

namespace calve::format {

/// Finds a partition field's source column by id; null where no schema has it.
using FindSource = std::function<const Field*(int32_t)>;

/// Also reads the bare list of fields that v1 metadata has, as spec 0.
Result<PartitionSpecPtr> PartitionSpecFromJson(Json json, const FindSource& find_source);
void WritePartitionSpec(JsonWriter& out, const PartitionSpec& spec);

/// Reads an array in the spec's order, or Java's older object keyed by partition field id.
Result<PartitionValues> PartitionFromJson(Json json, const PartitionSpec& spec);
void WritePartition(JsonWriter& out, const PartitionValues& values, const PartitionSpec& spec);

}  // namespace calve::format
