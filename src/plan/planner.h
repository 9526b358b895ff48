#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "calve/options.h"
#include "expr/expr.h"
#include "format/table_metadata.h"
#include "stream/execution.h"
#include "task/task_source.h"

namespace calve::plan {

/// Which data a scan covers. Its pointers lead into the table's metadata.
struct SnapshotChoice {
  /// Null for a table that was never written to.
  const format::Snapshot* snapshot = nullptr;
  /// The schema to read by.
  format::SchemaPtr schema;
  /// For an incremental scan, the appends whose files are wanted, oldest first.
  std::optional<std::vector<const format::Snapshot*>> appends;
};

/// Applies the options that choose a snapshot or a range of them. Does no I/O.
Result<SnapshotChoice> ChooseSnapshot(const format::TableMetadata& table,
                                      const ScanOptions& options);

struct PlanRequest {
  format::TableMetadataPtr table;
  SnapshotChoice choice;
  /// Every task gets this. Its `prune` says whether partitions and statistics may be used.
  task::ScanContextPtr context;
  expr::ExprPtr filter;
  /// Fields whose metrics the tasks' data files keep.
  std::vector<int32_t> metrics_to_keep;
  int threads = 1;
};

/// The tasks of a scan, one for each data file, in the order of manifest and entry. Manifests are
/// read as tasks are asked for, a bounded distance ahead, and the funnel goes to the execution's
/// recorder. Nothing is read before the first `Next`.
std::unique_ptr<task::TaskSource> PlanTasks(PlanRequest request, stream::Execution execution);

}  // namespace calve::plan
