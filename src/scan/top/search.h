#pragma once

#include <vector>

#include "scan/top/leaders.h"
#include "scan/top/pass.h"

namespace calve::scan::top {

/// The `count` earliest live rows of the tasks, sorted. It reads the keys, and what the filter and
/// the deletes need. `count` is at least 1. Blocks.
Result<std::vector<Candidate>> FindWinners(Run run, const std::vector<task::ScanTask>& tasks,
                                           const SortOrder& order, int64_t count);

}  // namespace calve::scan::top
