#pragma once

#include <vector>

#include "base/status.h"
#include "task/scan_task.h"

namespace calve::task {

/// Tasks in plan order, produced as they are asked for. It is read once, by one thread at a time.
class TaskSource {
 public:
  virtual ~TaskSource() = default;

  /// The next few tasks, and none at the end. May block.
  virtual Result<std::vector<ScanTask>> Next() = 0;
  /// Whether `Next` may wait for as long as someone else likes. It may take a moment to tell.
  virtual bool Stalls() { return false; }
  /// Makes a blocked or later `Next` fail soon. May be called from any thread.
  virtual void Cancel() = 0;
};

}  // namespace calve::task
