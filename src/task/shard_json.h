#pragma once

#include <string>

#include "format/json.h"
#include "task/shard.h"

namespace calve::task {

/// One line. Data files go without their metrics and split offsets, which only planning needs.
std::string ShardToJson(const Shard& shard);

/// Whether this claims to be a shard, of any version, rather than a task.
bool IsShard(format::Json json);
Result<Shard> ShardFromJson(format::Json json);

}  // namespace calve::task
