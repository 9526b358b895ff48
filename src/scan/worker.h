#pragma once

#include <memory>

#include "calve/task.h"
#include "scan/shard_feed.h"
#include "stream/execution.h"

namespace calve::scan {

/// Runs `first`, then whatever `rest` gives, if there is a `rest`. The first one's context sets the
/// columns, the limit and the relocations.
Result<std::shared_ptr<Reader>> RunShards(const Runtime& runtime, task::Shard first,
                                          std::unique_ptr<ShardFeed> rest,
                                          const RunOptions& options);

/// The same, in an execution whose store applies the relocations already.
Result<std::shared_ptr<Reader>> ReadShards(const stream::Execution& execution, task::Shard first,
                                           std::unique_ptr<ShardFeed> rest,
                                           const RunOptions& options);

}  // namespace calve::scan
