#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include <vector>

#include "changes/contrast.h"
#include "plan/planner.h"
#include "task/delete_difference.h"

namespace calve::changes {

/// A data file that one snapshot lacks, or that has other deletes there.
struct ChangedFile {
  /// About how many rows it will give.
  int64_t ExpectedRows() const;

  task::ScanTask task;
  std::optional<Contrast> contrast;
};

/// All that has to be read. A plain value.
struct ChangedFiles {
  /// Matches the tasks of two snapshots. `uses_lineage` as `UsesLineage` gives it.
  static ChangedFiles Match(std::vector<task::ScanTask> from, std::vector<task::ScanTask> to,
                            bool uses_lineage);
  /// Sorts one file, which both snapshots have, by how its deletes differ, if they do.
  void AddShared(task::ScanTask from, task::ScanTask to);

  /// Whose rows only `from` has, and only `to`.
  std::vector<ChangedFile> deleted;
  std::vector<ChangedFile> inserted;
  /// Tasks of `to`, contrasted both ways.
  std::vector<ChangedFile> mixed;

  task::DeleteDifference difference;
};

/// Whether the rows of a request depend on what a file inherits from its manifest.
bool UsesLineage(const plan::PlanRequest& request);

/// Finds the files that differ between two requests which differ only in their snapshots. Each
/// manifest is read once at the most, but for the rare append that deletes from before it reach.
/// Blocks.
Result<ChangedFiles> PlanChanges(const plan::PlanRequest& from, const plan::PlanRequest& to,
                                 const stream::Execution& execution, const std::stop_token& stop);

}  // namespace calve::changes
