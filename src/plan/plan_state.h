#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "plan/delete_index.h"
#include "plan/manifest_unit.h"
#include "plan/planner.h"
#include "plan/pruning.h"
#include "stream/unit.h"

namespace calve::plan {

/// What the units of one plan share. It outlives their stream, and they only read it, but for the
/// members that say otherwise.
struct PlanState {
  PlanState(ManifestPlanRequest request, stream::Execution execution);

  ManifestSource SourceOf(const format::ManifestFile& manifest) {
    return {manifest, request.context->specs, programs};
  }

  /// Its lists of ids are sorted.
  ManifestPlanRequest request;
  stream::Execution execution;
  Pruner pruner;
  /// Whether record counts may stand for files, as in a count or in statistics. One that other
  /// records contradict is then given as unknown.
  bool checks_counts = false;
  /// Thread-safe.
  EntryPrograms programs;

  /// Set by the work of `IndexDeletes`, for those that waited for it.
  std::optional<DeleteIndex> deletes;
  std::vector<runtime::Reservation> deletes_memory;
};

/// Reads the request's delete manifests, all at once, into `plan.deletes`. Null if there are none.
std::shared_ptr<stream::SharedWork> IndexDeletes(PlanState& plan);

/// The entries of one delete manifest that may matter to a plan's filter.
struct DeleteFiles {
  std::vector<format::ContentFilePtr> files;
  runtime::Reservation memory;
};

/// Reads the request's delete manifests, all at once, and indexes nothing. Gives one result for
/// each, in their order. Blocks.
Result<std::vector<std::shared_ptr<DeleteFiles>>> ListDeleteFiles(PlanState& plan,
                                                                  const std::stop_token& stop);

/// Turns one of the request's data manifests into items that each hold a vector of tasks.
stream::UnitPtr MakeDataManifestUnit(PlanState& plan, const format::ManifestFile& manifest,
                                     std::shared_ptr<stream::SharedWork> index_deletes);

/// The spec of every data manifest, where they all have the same.
///
/// Only the deletes of this spec may be pruned by partition. Some writers file a delete under a
/// newer spec than its data file's, and pruning it would hide that and bring deleted rows back.
std::optional<int32_t> OnlyDataSpec(const std::vector<format::ManifestFile>& manifests);

/// Loads the metrics that a `DeleteIndex` uses of a delete file, after `LoadRest`.
void LoadMetricsForMatching(ManifestReader& reader);

}  // namespace calve::plan
