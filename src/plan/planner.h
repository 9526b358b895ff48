#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <vector>

#include "calve/options.h"
#include "expr/expr.h"
#include "format/manifest_file.h"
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

struct PlanRequest;
/// Stands in for `PlanTasks`, where a catalog plans a table's scans. Thread-safe.
using PlanElsewhere =
    std::function<std::unique_ptr<task::TaskSource>(PlanRequest, stream::Execution)>;

struct PlanRequest {
  /// The table, unless its summaries are not to be believed.
  const format::TableMetadata* TotalsOf() const {
    return context->trust_record_counts ? table.get() : nullptr;
  }

  format::TableMetadataPtr table;
  SnapshotChoice choice;
  /// Every task gets this. Its `prune` says whether partitions and statistics may be used.
  task::ScanContextPtr context;
  expr::ExprPtr filter;
  /// Fields whose metrics the tasks' data files keep.
  std::vector<int32_t> metrics_to_keep;
  int threads = 1;
  /// Where it is set, no manifest may be read.
  PlanElsewhere elsewhere;
};

/// The tasks of a scan, one for each data file, in the order of manifest and entry. Manifests are
/// read as tasks are asked for, a bounded distance ahead, and the funnel goes to the execution's
/// recorder. Nothing is read before the first `Next`.
std::unique_ptr<task::TaskSource> PlanTasks(PlanRequest request, stream::Execution execution);

/// `PlanTasks`, for tasks that are read here and now. Where only rows are to be counted and the
/// manifest list settles that, a task stands for each manifest, and none is read.
std::unique_ptr<task::TaskSource> PlanToRead(PlanRequest request, stream::Execution execution);

/// Gives all of a source's tasks to `take`, until that fails or `stop` is requested. Blocks.
Status ForEachTask(task::TaskSource& source, const std::stop_token& stop,
                   const std::function<Status(task::ScanTask)>& take);

/// The first half of `PlanTasks`: the data manifests that the filter leaves, in the order of the
/// list, then the delete manifests. Blocks, and records `manifests_total`.
Result<std::vector<format::ManifestFile>> ChooseManifests(const PlanRequest& request,
                                                          const stream::Execution& execution,
                                                          const std::stop_token& stop = {});

/// What the second half needs. Members mean what they do in `PlanRequest`.
struct ManifestPlanRequest {
  /// Any of the chosen data manifests, and all of the chosen delete manifests.
  std::vector<format::ManifestFile> manifests;
  task::ScanContextPtr context;
  expr::ExprPtr filter;
  /// For an incremental scan, the ids of the snapshots whose added files are wanted.
  std::optional<std::vector<int64_t>> appends;
  std::vector<int32_t> metrics_to_keep;
  int threads = 1;
};

/// `request` with no manifests yet, for the second half.
ManifestPlanRequest WithoutTable(const PlanRequest& request);

/// The second half of `PlanTasks`, which needs no table metadata.
std::unique_ptr<task::TaskSource> PlanManifests(ManifestPlanRequest request,
                                                stream::Execution execution);

}  // namespace calve::plan
