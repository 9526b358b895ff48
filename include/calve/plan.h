#pragma once

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "calve/plan_options.h"
#include "calve/scan.h"
#include "calve/task.h"

// Every free function here is thread-safe. The structs are plain values, to which later releases
// may add members. Whatever a call gives may outlive its arguments.
namespace calve {

namespace task {
struct Shard;
}

struct ColumnStatistics {
  std::string name;
  Estimate<int64_t> null_count;
  /// Of the column's storage type. NaN is left out.
  Estimate<std::shared_ptr<arrow::Scalar>> min;
  Estimate<std::shared_ptr<arrow::Scalar>> max;
};

/// What the manifests say of some files. Deletes, filters, splits and limits make it inexact.
///
/// A file that records no rows makes it inexact too, and a count of -1, or one that is
/// contradicted, leaves the rows absent. Bounds are inexact for strings, binary, fixed, floats,
/// timestamps in ORC and a maximum that is a whole millisecond. They are absent for uuids, variants
/// and geo types, as is a metric that any file lacks.
struct Statistics {
  Estimate<int64_t> rows;
  /// Of the data files as they are stored, all columns included.
  Estimate<int64_t> bytes;
  /// One for each column of the output, in its order.
  std::vector<ColumnStatistics> columns;
};

/// The tasks of one partition of a shard.
using FileGroup = std::vector<Task>;

/// One worker's share of a scan: file groups where it is eager, or manifests that the worker plans
/// itself where it is lazy. The shards of a scan with a limit give that many rows in all.
///
/// Immutable, cheap to copy and thread-safe: it can be run again, or twice at once.
class Shard {
 public:
  /// Refuses a shard of a newer format version.
  static arrow::Result<Shard> FromJson(std::string_view json);
  std::string ToJson() const;

  /// Its place among the `count` shards of its scan.
  int index() const;
  int count() const;
  bool is_lazy() const;
  /// None where it is lazy.
  std::vector<FileGroup> groups() const;
  /// The data manifests of a lazy shard, as the table records them.
  std::vector<std::string> manifest_uris() const;

  arrow::Result<std::shared_ptr<arrow::Schema>> schema() const;
  /// Of this shard's files alone.
  arrow::Result<Statistics> statistics() const;

  /// Needs no catalog and no table metadata.
  arrow::Result<std::shared_ptr<Reader>> Run(const Runtime& runtime,
                                             const RunOptions& options = {}) const;
  arrow::Result<std::shared_ptr<Reader>> RunGroup(const Runtime& runtime, size_t group,
                                                  const RunOptions& options = {}) const;

  /// For calve's own use.
  explicit Shard(std::shared_ptr<const task::Shard> state) : state_(std::move(state)) {}

 private:
  std::shared_ptr<const task::Shard> state_;
};

/// Every task of a scan. Immutable, cheap to copy and thread-safe.
class Plan {
 public:
  /// Reads all of the scan's manifests. With a limit, it reads the files as far as the last row
  /// that is wanted instead, and the tasks end there.
  static arrow::Result<Plan> Make(const Scan& scan, const PlanOptions& options = {});

  /// In the order of manifest, entry and range.
  std::vector<Task> tasks() const;
  arrow::Result<Statistics> statistics() const;

  /// Gives exactly `options.shards` eager shards, some of which may be empty. Does no I/O.
  arrow::Result<std::vector<Shard>> Assign(const ShardOptions& options) const;
  /// Runs every task here, with the table's runtime and storage settings.
  arrow::Result<std::shared_ptr<Reader>> Read(const ReadOptions& options = {}) const;

 private:
  Plan(Scan scan, std::shared_ptr<const task::Shard> whole)
      : scan_(std::move(scan)), whole_(std::move(whole)) {}

  Scan scan_;
  std::shared_ptr<const task::Shard> whole_;
};

/// What a scan's manifest list says, before any file is pruned or any row deleted.
struct ScanSize {
  /// Of data and of deletes.
  int64_t manifests = 0;
  /// Of the data. Unset where a manifest has no counts.
  std::optional<int64_t> files;
  std::optional<int64_t> rows;
};

/// Reads only the manifest list. Fails where a catalog plans the scan.
arrow::Result<ScanSize> EstimateSize(const Scan& scan);

/// The tasks of a scan, with manifests read only a bounded distance ahead of the caller. A
/// limit cuts them as it does a `Plan`.
arrow::Result<TaskStream> StreamTasks(const Scan& scan, const PlanOptions& options = {});

/// Reads only the manifest list, and shares out its manifests. `options.partitions` must be 1.
/// With a limit, the first shard gets them all.
arrow::Result<std::vector<Shard>> MakeLazyShards(const Scan& scan, const ShardOptions& options);

/// Picks a shard's worker, as an index below `workers`.
using Router = std::function<arrow::Result<size_t>(const Shard& shard, size_t workers)>;

/// Each shard's worker. With no router, shards go to the workers in turn, by their index.
arrow::Result<std::vector<size_t>> Route(const std::vector<Shard>& shards, size_t workers,
                                         const Router& router = {});

}  // namespace calve
