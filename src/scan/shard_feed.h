#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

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
  /// Makes a blocked `Next` fail soon. May be called from any thread.
  virtual void Cancel() = 0;
};

/// Reads local files of tasks or shards, each only once it is reached. `-` is standard input.
std::unique_ptr<ShardFeed> FeedFromFiles(std::vector<std::string> paths);

}  // namespace calve::scan
