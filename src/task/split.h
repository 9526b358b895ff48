#pragma once

#include <cstdint>
#include <vector>

#include "task/scan_task.h"

namespace calve::task {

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

}  // namespace calve::task
