#pragma once

#include <string>
#include <unordered_map>

#include "base/json.h"
#include "base/json_writer.h"
#include "task/shard.h"

// The JSON of tasks and shards.
namespace calve::task {

/// One line in the dialect of Java 1.11, with what that lacks under the key `calve`.
std::string TaskToJson(const ScanTask& task);

/// Writes a filter so that Java's evaluator keeps the same rows as ours, or else refuses it. Java
/// puts null first and NaN last, tells -0.0 from 0.0, and orders uuids by signed halves.
void WriteJavaResidual(JsonWriter& out, const expr::ExprPtr& residual,
                       const format::Schema& schema);

/// Reads tasks of ours and of Java's. Those that spell their context alike share it.
/// For one thread at a time.
class TaskParser {
 public:
  Result<ScanTask> Parse(Json json);

 private:
  Result<ScanContextPtr> ContextOf(Json json);

  std::unordered_map<std::string, ScanContextPtr> contexts_by_text_;
};

/// One line. Of their metrics, data files keep only the bounds of delete keys.
std::string ShardToJson(const Shard& shard);

/// Whether this claims to be a shard, of any version, rather than a task.
bool IsShard(Json json);
Result<Shard> ShardFromJson(Json json);

void WriteStatistics(JsonWriter& out, const Statistics& statistics, const format::Schema& schema);
Result<Statistics> StatisticsFromJson(Json json, const format::Schema& schema);

}  // namespace calve::task
