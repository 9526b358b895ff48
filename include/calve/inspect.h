#pragma once

#include <arrow/record_batch.h>
#include <arrow/result.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "calve/metrics.h"
#include "calve/options.h"
#include "calve/scan.h"
#include "calve/table.h"

// Every function here is thread-safe.
namespace calve {

/// These mean what they do in `ScanOptions`. Later releases may add members, so set them by name.
struct InspectOptions {
  /// The snapshot that is described. A table of all snapshots takes only the schema from it.
  std::optional<int64_t> snapshot_id;
  std::optional<std::string> ref;
  std::optional<std::string> as_of;
  std::string timezone = "UTC";
  /// Of the metadata table's own columns and rows.
  std::optional<std::vector<std::string>> columns;
  Expression filter;
  std::optional<int64_t> limit;
};

/// `summary`, `schema`, `snapshots`, `files` and the others that docs/check.md describes.
std::vector<std::string> MetadataTableNames();

/// One of those tables. Columns are named as in Java Iceberg's metadata tables. No data file is
/// opened, and manifests are read as batches are asked for. The reader is for one thread at a time,
/// and may outlive `table`.
arrow::Result<std::shared_ptr<arrow::RecordBatchReader>> Inspect(
    const Table& table, std::string_view name, const InspectOptions& options = {});

/// A plain value. Later releases may add members.
struct Explanation {
  /// Lines for people to read, each ending in a newline. The layout may change between releases.
  std::string text;
  /// The figures behind the text.
  Metrics metrics;
  /// All of it as one JSON object, on one line. A member that does not apply is left out, and later
  /// releases may add members and kinds.
  ///
  ///     metadata_file, snapshot_id, appends, columns, filter, limit, prune
  ///                 what the scan chose
  ///     conditions  for each test that the filter joins by AND, what it would rule out alone:
  ///                 `test`, `manifests_pruned`, `files_pruned_by_partition`,
  ///                 `files_pruned_by_bounds` and `reasons`. Files count only in the manifests
  ///                 that the whole filter leaves
  ///     left_to_do  without `analyze`: the files to filter, and the deletes to apply
  ///     metrics     as `Metrics` has them
  ///
  /// A reason why a test rules out nothing has a `message`, perhaps `files`, and a `kind`:
  ///
  ///     not_partitioned        the files are not partitioned by the column
  ///     transform_undecidable  the transform cannot decide the test, as a bucket cannot a range
  ///     partitions_match       every partition may hold a match
  ///     no_bounds, no_counts   the writer recorded no bounds, or no count of nulls or NaNs
  ///     bounds_unusable        the column has no bounds, or none that calve relies on
  ///     operator_undecidable   `!=`, `NOT IN` and `NOT LIKE` need a file of equal values
  ///     bounds_overlap         the file's bounds allow a match
  ///     counts_allow           its counts do
  ///     all_rows_match         every row of the file matches
  ///     no_files               the snapshot has none, or other tests rule out every manifest
  ///     pruning_off            the scan does not prune
  ///     planned_by_catalog     a REST catalog plans the scan, and does not tell
  std::string json;
};

/// What a scan chose, and how much of the table each condition of its filter rules out, and why one
/// rules out nothing. Only manifests are read, unless `analyze` is set: then the scan runs, its
/// rows are dropped, and the text also says where the time went. A request on `stop` makes it
/// return a Cancelled status.
arrow::Result<Explanation> Explain(const Scan& scan, bool analyze, const ReadOptions& options = {},
                                   const std::stop_token& stop = {});

}  // namespace calve
