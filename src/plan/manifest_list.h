#pragma once

#include <stop_token>
#include <string_view>
#include <vector>

#include "format/manifest_file.h"
#include "format/snapshot.h"
#include "stream/execution.h"

namespace calve::plan {

/// Decodes a manifest list of any format version.
Result<std::vector<format::ManifestFile>> DecodeManifestList(std::string_view file);

/// The manifests of these snapshots, in their order. With `only_added`, each comes once, and those
/// that another snapshot is known to have added are left out. The lists are fetched together.
/// Blocks.
Result<std::vector<format::ManifestFile>> ListManifests(
    const std::vector<const format::Snapshot*>& snapshots, bool only_added,
    const stream::Execution& execution, const std::stop_token& stop = {});

}  // namespace calve::plan
