#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "calve/changes.h"
#include "plan/planner.h"

// Which snapshots are compared. Nothing here does I/O.
namespace calve::changes {

/// Unset, it stands for a table with no rows.
using SnapshotId = std::optional<int64_t>;

/// One of the two snapshots.
struct End {
  SnapshotId id() const { return choice.snapshot ? SnapshotId(choice.snapshot->id) : std::nullopt; }

  plan::SnapshotChoice choice;
  /// Empty unless it was named as one.
  std::string branch;
  /// Whether its name will always mean this snapshot, as an id or a past time does.
  bool is_final = false;
};

Result<End> FindEnd(const format::TableMetadata& table, const SnapshotName& name,
                    const std::string& timezone);

/// The schema that both are read in.
format::SchemaPtr LaterSchema(const format::TableMetadata& table, const End& from, const End& to);

/// Two snapshots whose rows are compared. A plain value.
struct Hop {
  SnapshotId from;
  SnapshotId to;
  /// When `to` was committed, or rolled back to.
  int64_t time_ms = 0;
};

struct RouteOptions {
  bool by_commit = false;
  /// Whether a compaction is known to change no row.
  bool skips_compactions = false;
};

/// Hops whose changes lead from one of the table's snapshots to another. There is one at most,
/// unless `by_commit`. Then one undoes all that `to` lacks, one stands for any commits that have
/// expired, and each other commit has its own.
std::vector<Hop> FindRoute(const format::TableMetadata& table, SnapshotId from, SnapshotId to,
                           RouteOptions options);

}  // namespace calve::changes
