#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "base/status.h"
#include "format/manifest_file.h"
#include "format/snapshot.h"

// Holds a manifest list against the summary of its snapshot.
namespace calve::plan {

using Listed = std::span<const format::ManifestFile>;

/// A number from a snapshot's summary, where it has one.
std::optional<int64_t> SummaryTotal(const format::Snapshot& snapshot, std::string_view key);

/// How many data files the summary counts beyond those of the list. None unless rows are lacking
/// too: writers keep the totals by adding to the last snapshot's, and now and then get one wrong.
int64_t FilesLacking(const format::Snapshot& snapshot, Listed manifests);

/// A list that was cut between two blocks is valid Avro, and only its snapshot's summary tells.
/// `inherited` is how many of the `FilesLacking` were miscounted by earlier commits.
Status CheckListIsWhole(const format::Snapshot& snapshot, Listed manifests, int64_t inherited);

/// Whether the summary has a count of rows that the list does not bear out.
bool HasOtherRowCount(const format::Snapshot& snapshot, Listed manifests);

}  // namespace calve::plan
