#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/status.h"
#include "calve/plan_options.h"
#include "format/manifest_file.h"
#include "task/scan_task.h"
#include "task/statistics.h"

namespace calve::task {

/// What a worker needs to plan part of a scan itself.
struct ManifestShare {
  /// Its own data manifests, and every delete manifest.
  std::vector<format::ManifestFile> manifests;
  expr::ExprPtr filter;
  /// For an incremental scan, the snapshots whose added files are wanted.
  std::optional<std::vector<int64_t>> appends;
};

/// One worker's share of a scan. A plain value.
struct Shard {
  ScanContextPtr context;
  int32_t index = 0;
  int32_t count = 1;
  /// None where the shard is lazy. Each is in plan order.
  std::vector<std::vector<ScanTask>> groups;
  std::optional<ManifestShare> lazy;
  Statistics statistics;
};

struct Range {
  int64_t start = 0;
  int64_t length = 0;

  bool operator==(const Range& other) const = default;
};

/// Ranges that tile the task's own, of at most `size` bytes where that can be had. They are cut at
/// the file's split offsets where those are usable, and else into equal slices.
std::vector<Range> SplitRange(const ScanTask& task, int64_t size);

/// Whether the file's split offsets rise, and lie inside it.
bool HasUsableOffsets(const format::ContentFile& file);

/// Each task cut by `SplitRange`, in order.
std::vector<ScanTask> SplitTasks(const std::vector<ScanTask>& tasks, int64_t size);

/// Shares out tasks that all have this context. Pure.
Result<std::vector<Shard>> AssignTasks(const ScanContextPtr& context,
                                       const std::vector<ScanTask>& tasks,
                                       const ShardOptions& options);

/// Shares out the data manifests of `whole`. Pure.
Result<std::vector<Shard>> AssignManifests(const ScanContextPtr& context,
                                           const ManifestShare& whole, const ShardOptions& options);

}  // namespace calve::task
