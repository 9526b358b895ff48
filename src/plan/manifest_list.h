#pragma once

#include <optional>
#include <stop_token>
#include <string_view>
#include <vector>

#include "format/manifest_file.h"
#include "format/snapshot.h"
#include "stream/execution.h"

namespace calve::plan {

/// Decodes a manifest list of any format version.
Result<std::vector<format::ManifestFile>> DecodeManifestList(std::string_view file);

/// A number from a snapshot's summary, where it has one.
std::optional<int64_t> SummaryTotal(const format::Snapshot& snapshot, std::string_view key);

/// A list that was cut between two blocks is valid Avro, and only its snapshot's summary tells.
Status CheckListIsWhole(const format::Snapshot& snapshot,
                        const std::vector<format::ManifestFile>& manifests, bool trust_totals);

struct ListOptions {
  /// Each manifest comes once, and those that another snapshot is known to have added are left out.
  bool only_added = false;
  /// Whether a list that falls short of its snapshot's totals is refused.
  bool trust_totals = true;
};

/// The manifests of these snapshots, in their order. The lists are fetched together. Blocks.
Result<std::vector<format::ManifestFile>> ListManifests(
    const std::vector<const format::Snapshot*>& snapshots, ListOptions options,
    const stream::Execution& execution, const std::stop_token& stop = {});

}  // namespace calve::plan
