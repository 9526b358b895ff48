#pragma once

#include "read/task_units.h"
#include "task/delete_difference.h"

namespace calve::changes {

/// Makes a task give only the rows that are live in its own snapshot and deleted in another, so
/// that a file which both have is read once. A plain value.
struct Contrast {
  /// The same file in the other snapshot. Without `both_ways` it need not list the deletes that the
  /// task has too.
  task::ScanTask other;
  /// The rows that are live only in the other snapshot come too. Each batch then ends in one more
  /// column, a boolean that is true for those.
  bool both_ways = false;
  /// Both snapshots have the same equality deletes for the file, and `other` lists none.
  bool shares_keys = false;
};

/// The unit that reads the rows which differ.
Result<read::KeyedUnit> MakeContrastUnit(read::TaskUnits& units, task::ScanTask task,
                                         Contrast contrast, task::DeleteDifference& difference);

}  // namespace calve::changes
