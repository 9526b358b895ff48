#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "calve/task.h"
#include "stream/execution.h"
#include "task/shard.h"

namespace calve::scan {

/// Shards in the order of their arrival; a lone task comes as a shard of one. It is read once, by
/// one thread at a time.
class ShardFeed {
 public:
  virtual ~ShardFeed() = default;

  /// Nothing at the end. May block.
  virtual Result<std::optional<task::Shard>> Next() = 0;
  /// Whether `Next` would give a shard without blocking.
  virtual bool ready() const = 0;
  /// As `task::TaskSource::Stalls`.
  virtual bool Stalls() = 0;
  /// Makes a blocked `Next` fail soon. May be called from any thread.
  virtual void Cancel() = 0;
};

/// Reads local files of tasks or shards, each only once it is reached. `-` is standard input.
std::unique_ptr<ShardFeed> FeedFromFiles(std::vector<std::string> paths);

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
