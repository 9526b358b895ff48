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

/// Chooses the snapshot that `schema`, `manifests`, `files` and `partitions` describe, as the same
/// members of `ScanOptions` do. Later releases may add members, so set them by name.
struct InspectOptions {
  std::optional<int64_t> snapshot_id;
  std::optional<std::string> ref;
  std::optional<std::string> as_of;
  std::string timezone = "UTC";
};

/// `schema`, `snapshots`, `history`, `refs`, `manifests`, `files`, `partitions` and `properties`.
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
};

/// What a scan chose, and how much of the table its filter rules out. Only manifests are read,
/// unless `analyze` is set: then the scan runs, its rows are dropped, and the text also says where
/// the time went. A request on `stop` makes it return a Cancelled status.
arrow::Result<Explanation> Explain(const Scan& scan, bool analyze, const ReadOptions& options = {},
                                   const std::stop_token& stop = {});

}  // namespace calve
