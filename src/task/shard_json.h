#pragma once

#include <string>

#include "base/json.h"
#include "base/json_writer.h"
#include "task/shard.h"

namespace calve::task {

/// One line. Data files go without their metrics and split offsets, which only planning needs.
std::string ShardToJson(const Shard& shard);

/// Whether this claims to be a shard, of any version, rather than a task.
bool IsShard(Json json);
Result<Shard> ShardFromJson(Json json);

void WriteStatistics(JsonWriter& out, const Statistics& statistics, const format::Schema& schema);
Result<Statistics> StatisticsFromJson(Json json, const format::Schema& schema);

}  // namespace calve::task
