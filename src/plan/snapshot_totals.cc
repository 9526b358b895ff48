#include "plan/snapshot_totals.h"

#include <algorithm>

#include "base/text.h"

namespace calve::plan {
namespace {

using format::FilesAndRows;

std::optional<FilesAndRows> SumLive(Listed manifests, bool of_deletes) {
  FilesAndRows sum;
  for (const format::ManifestFile& manifest : manifests) {
    if (manifest.holds_deletes != of_deletes) continue;
    const std::optional<FilesAndRows> live = manifest.Live();
    if (!live) return std::nullopt;
    format::AddRecorded(sum.files, live->files);
    format::AddRecorded(sum.rows, live->rows);
  }
  return sum;
}

FilesAndRows Summarised(const format::Snapshot& snapshot, bool of_deletes) {
  const auto total = [&](std::string_view key) {
    return std::max<int64_t>(SummaryTotal(snapshot, key).value_or(0), 0);
  };
  if (!of_deletes) return {total("total-data-files"), total("total-records")};
  FilesAndRows deletes{total("total-delete-files"), total("total-position-deletes")};
  format::AddRecorded(deletes.rows, total("total-equality-deletes"));
  return deletes;
}

FilesAndRows Lacking(const format::Snapshot& snapshot, Listed manifests, bool of_deletes) {
  const FilesAndRows summed = Summarised(snapshot, of_deletes);
  const FilesAndRows listed = SumLive(manifests, of_deletes).value_or(summed);
  if (listed.files >= summed.files || listed.rows >= summed.rows) return {};
  return {summed.files - listed.files, summed.rows - listed.rows};
}

Status Truncated(const format::Snapshot& snapshot, FilesAndRows lacking, bool of_deletes) {
  const FilesAndRows summed = Summarised(snapshot, of_deletes);
  return Status::Invalid("the manifest list is truncated: it has ", summed.files - lacking.files,
                         of_deletes ? " delete" : " data", " files of ", summed.rows - lacking.rows,
                         " rows, but the summary of snapshot ", snapshot.id, " records ",
                         summed.files, " of ", summed.rows,
                         "; if the summary is wrong, set read.record-counts=footer");
}

}  // namespace

std::optional<int64_t> SummaryTotal(const format::Snapshot& snapshot, std::string_view key) {
  const auto found = snapshot.summary.find(key);
  if (found == snapshot.summary.end()) return std::nullopt;
  return ParseNumber<int64_t>(found->second);
}

int64_t FilesLacking(const format::Snapshot& snapshot, Listed manifests) {
  return Lacking(snapshot, manifests, /*of_deletes=*/false).files;
}

Status CheckListIsWhole(const format::Snapshot& snapshot, Listed manifests, int64_t inherited) {
  const FilesAndRows data = Lacking(snapshot, manifests, /*of_deletes=*/false);
  // DuckDB 1.5.3 counts delete files and their rows as data.
  const FilesAndRows deletes = SumLive(manifests, /*of_deletes=*/true).value_or(FilesAndRows{});
  const int64_t taken_for_data =
      data == deletes ? deletes.files : deletes.files - Summarised(snapshot, true).files;
  if (data.files - std::max<int64_t>(taken_for_data, 0) > (manifests.empty() ? 0 : inherited)) {
    return Truncated(snapshot, data, /*of_deletes=*/false);
  }
  const FilesAndRows lost = Lacking(snapshot, manifests, /*of_deletes=*/true);
  return lost.files > 0 ? Truncated(snapshot, lost, /*of_deletes=*/true) : Status::OK();
}

bool HasOtherRowCount(const format::Snapshot& snapshot, Listed manifests) {
  if (const std::optional<int64_t> total = SummaryTotal(snapshot, "total-records")) {
    const std::optional<FilesAndRows> listed = SumLive(manifests, /*of_deletes=*/false);
    return !listed || listed->rows != *total;
  }
  int64_t added = 0;
  for (const format::ManifestFile& manifest : manifests) {
    if (manifest.holds_deletes || manifest.added_snapshot_id != snapshot.id) continue;
    format::AddRecorded(added, manifest.added_rows.value_or(0));
  }
  return SummaryTotal(snapshot, "added-records").value_or(added) != added;
}

}  // namespace calve::plan
