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

/// `summary`, `schema`, `snapshots`, `files` and the others that docs/inspect.md describes.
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
  /// All of it as one JSON object, on one line. Later releases may add members.
  std::string json;
};

/// What a scan chose, and how much of the table each condition of its filter rules out, and why one
/// rules out nothing. Only manifests are read, unless `analyze` is set: then the scan runs, its
/// rows are dropped, and the text also says where the time went. A request on `stop` makes it
/// return a Cancelled status.
arrow::Result<Explanation> Explain(const Scan& scan, bool analyze, const ReadOptions& options = {},
                                   const std::stop_token& stop = {});

}  // namespace calve
