#pragma once

#include <string>
#include <unordered_map>

#include "base/json.h"
#include "task/scan_task.h"

namespace calve::task {

/// One line in the dialect of Java 1.11, with what that lacks under the key `calve`.
std::string TaskToJson(const ScanTask& task);

/// Reads tasks of ours and of Java's. Those that spell their context alike share it.
/// For one thread at a time.
class TaskParser {
 public:
  Result<ScanTask> Parse(Json json);

 private:
  Result<ScanContextPtr> ContextOf(Json json);

  std::unordered_map<std::string, ScanContextPtr> contexts_by_text_;
};

}  // namespace calve::task
