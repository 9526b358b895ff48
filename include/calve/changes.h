#pragma once

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "calve/options.h"
#include "calve/reader.h"
#include "calve/table.h"

namespace calve {

namespace changes {
struct Series;
}

/// A snapshot's id, or text: the id in decimal if the table has that snapshot, and else the name of
/// a branch or tag, or a time in ISO 8601, for what the main branch had then.
using SnapshotName = std::variant<int64_t, std::string>;

/// A plain value. Later releases may add members, so set them by name.
struct ChangesOptions {
  /// It need not be an ancestor of `to`, nor older. Required, unless `by_commit`, which then starts
  /// with the oldest commit.
  std::optional<SnapshotName> from;
  /// Unset means the current snapshot.
  std::optional<SnapshotName> to;
  /// Each commit's changes in turn, with the columns `_change_ordinal`, `_commit_snapshot_id` and
  /// `_commit_timestamp`.
  bool by_commit = false;
  /// Columns that identify a row, whether or not `columns` has them. Where a key has exactly one
  /// deleted and one inserted row, those come one after the other in one batch, as `update_before`
  /// and `update_after`. Null equals null.
  std::vector<std::string> key;

  /// As in `ScanOptions`, for both snapshots: rows are compared by these columns and the key alone.
  std::optional<std::vector<std::string>> columns;
  Expression filter;
  std::string timezone = "UTC";
  bool prune = true;

  /// The name of the column that follows the chosen ones. No other column may have it, in any
  /// letter case.
  std::string change_column = "_change_type";
  /// Where rows that do not fit the memory limit wait, in a file without a name. Empty means
  /// `TMPDIR`, or else /tmp.
  std::string spill_directory;
};

/// The rows that one snapshot has and another lacks, as multisets: each is marked `insert` if `to`
/// has it more often than `from`, and `delete` if less.
///
/// Both are read in one schema: the table's current one if either is a branch's head, as an unset
/// `to` is, and else that of the later snapshot.
///
/// Immutable, cheap to copy and thread-safe: it can be read again, or twice at once.
class Changes {
 public:
  /// Checks the options against the table. Reads nothing.
  static arrow::Result<Changes> Make(const Table& table, const ChangesOptions& options);

  /// The chosen columns, then the change column, a string, and any of the commit.
  const std::shared_ptr<arrow::Schema>& schema() const;
  /// Each is unset for a main branch that was never written to.
  std::optional<int64_t> from_snapshot_id() const;
  std::optional<int64_t> to_snapshot_id() const;

  /// With `ordered`, the same memory limit gives the same rows in the same order. `planning`,
  /// `callers_decode`, `compact_arrays` and the reader's `Narrow` have no effect.
  arrow::Result<std::shared_ptr<Reader>> Read(const ReadOptions& options = {}) const;

 private:
  friend struct changes::Series;

  explicit Changes(std::shared_ptr<const changes::Series> state) : state_(std::move(state)) {}

  std::shared_ptr<const changes::Series> state_;
};

}  // namespace calve
