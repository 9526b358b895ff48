#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>

#include "base/status.h"
#include "task/scan_task.h"

namespace calve::scan {

/// The byte ranges that the tasks of one run have asked for, so that none is read twice. Tasks of
/// another snapshot, or with another filter left, ask for other rows. For one thread.
class Claims {
 public:
  /// `giver` numbers the shard or the lone task. One shard may repeat a file, as its table does.
  Status Add(const task::ScanTask& task, int64_t giver);

 private:
  struct Claim {
    int64_t end;
    int64_t giver;
  };

  // By a hash of what is asked of which file, and then by start.
  std::map<std::pair<size_t, int64_t>, Claim> claims_;
  // Neighbours mostly share these two, which may be long.
  task::ScanContextPtr last_context_;
  expr::ExprPtr last_residual_;
  size_t last_hash_ = 0;
};

}  // namespace calve::scan
