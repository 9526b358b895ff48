#pragma once

#include <stop_token>
#include <vector>

#include "format/manifest_file.h"
#include "format/table_metadata.h"
#include "stream/execution.h"
#include "stream/unit.h"

namespace calve::plan {

/// A unit whose one item is a vector of the snapshot's manifests. `snapshot` must outlive it.
/// Blocks while the key of an encrypted list is unwrapped.
Result<stream::UnitPtr> MakeListUnit(const format::Snapshot& snapshot,
                                     const stream::Execution& execution,
                                     const std::stop_token& stop);

/// Fails where the snapshot's summary shows that its list was cut. The totals count only where
/// `totals_of` gives the snapshot's table. Blocks if they disagree, to read the parent's list.
Status CheckList(const format::Snapshot& snapshot,
                 const std::vector<format::ManifestFile>& manifests,
                 const format::TableMetadata* totals_of, const stream::Execution& execution,
                 const std::stop_token& stop);

struct ListOptions {
  /// Each manifest comes once, and those that another snapshot is known to have added are left out.
  bool only_added = false;
  /// The table, where each list is to be held against its snapshot's totals.
  const format::TableMetadata* totals_of = nullptr;
};

/// The manifests of these snapshots, in their order. The lists are fetched together. Blocks.
Result<std::vector<format::ManifestFile>> ListManifests(
    const std::vector<const format::Snapshot*>& snapshots, ListOptions options,
    const stream::Execution& execution, const std::stop_token& stop = {});

}  // namespace calve::plan
