#include "catalog/rest/history.h"

#include <algorithm>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "io/store.h"

namespace calve::catalog {
namespace {

using format::TableMetadata;

bool CameAfter(const format::Snapshot& snapshot, const TableMetadata& recent) {
  if (recent.FindSnapshot(snapshot.id) != nullptr) return false;
  // Version 1 has no sequence numbers.
  return recent.last_sequence_number > 0 ? snapshot.sequence_number > recent.last_sequence_number
                                         : snapshot.timestamp_ms > recent.last_updated_ms;
}

// A catalog may cut the start off the log too. What it gave at first stands.
std::vector<format::SnapshotLogEntry> WholeLog(const TableMetadata& recent,
                                               const TableMetadata& later) {
  const auto& kept = recent.snapshot_log;
  const auto end = std::ranges::find_if(later.snapshot_log, [&](const auto& entry) {
    return kept.empty() ? entry.timestamp_ms > recent.last_updated_ms
                        : entry.snapshot_id == kept.front().snapshot_id &&
                              entry.timestamp_ms == kept.front().timestamp_ms;
  });
  if (end == later.snapshot_log.end() && !kept.empty()) return kept;
  std::vector<format::SnapshotLogEntry> log(later.snapshot_log.begin(), end);
  log.insert(log.end(), kept.begin(), kept.end());
  return log;
}

Result<format::TableMetadataPtr> AddHistory(const TableMetadata& recent,
                                            const TableMetadata& later) {
  if (later.uuid != recent.uuid) {
    return Status::Invalid("another table has taken its name; open it again");
  }
  auto whole = std::make_shared<TableMetadata>(recent);
  whole->snapshots = {};
  // These have expired since.
  for (const format::Snapshot& snapshot : recent.snapshots) {
    if (!later.snapshots.Peek(snapshot.id)) whole->snapshots.Add(snapshot.id, snapshot);
  }
  for (size_t i = 0; i < later.snapshots.size(); ++i) {
    const format::Snapshot snapshot = later.snapshots.Copy(i);
    if (!CameAfter(snapshot, recent)) whole->snapshots.Add(snapshot.id, snapshot);
  }
  whole->snapshot_log = WholeLog(recent, later);
  return whole;
}

}  // namespace

format::TableMetadataPtr WithLazyHistory(
    const format::TableMetadataPtr& recent,
    std::function<Result<format::TableMetadataPtr>()> load_whole) {
  struct Kept {
    std::mutex mutex;
    format::TableMetadataPtr whole;
  };
  auto table = std::make_shared<TableMetadata>(*recent);
  table->with_history = [recent, load_whole = std::move(load_whole),
                         kept = std::make_shared<Kept>()]() -> Result<format::TableMetadataPtr> {
    const std::scoped_lock lock(kept->mutex);
    if (kept->whole) return kept->whole;
    const Result<format::TableMetadataPtr> later = load_whole();
    const Status status =
        later.ok() ? AddHistory(*recent, **later).Value(&kept->whole) : later.status();
    if (status.ok()) return kept->whole;
    // A table that is gone must not pass for a missing file.
    return Within("cannot load the table's older snapshots",
                  io::IsNotFound(status) ? Status::IOError(status.message()) : status);
  };
  return table;
}

}  // namespace calve::catalog
