#include <algorithm>

#include "task/shard.h"

namespace calve::task {
namespace {

// Keeps a damaged file size from asking for more tasks than memory holds.
constexpr int64_t kMaxSlices = 65536;

std::vector<int64_t> CutsAtOffsets(const ScanTask& task, int64_t size) {
  const std::vector<int64_t>& offsets = task.file->split_offsets;
  const int64_t end = task.start + task.length;
  std::vector<int64_t> cuts;
  int64_t start = task.start;
  // No rows come before the first offset, so it is never a cut.
  for (size_t i = 1; i < offsets.size() && offsets[i] < end; ++i) {
    const int64_t next = i + 1 < offsets.size() ? std::min(offsets[i + 1], end) : end;
    if (offsets[i] <= start || next - start <= size) continue;
    start = offsets[i];
    cuts.push_back(start);
  }
  return cuts;
}

std::vector<int64_t> EvenCuts(const ScanTask& task, int64_t size) {
  const int64_t slices = std::min((task.length - 1) / size + 1, kMaxSlices);
  std::vector<int64_t> cuts;
  for (int64_t i = 1; i < slices; ++i) {
    cuts.push_back(task.start + task.length / slices * i + std::min(i, task.length % slices));
  }
  return cuts;
}

}  // namespace

bool HasUsableOffsets(const format::ContentFile& file) {
  const std::vector<int64_t>& offsets = file.split_offsets;
  return !offsets.empty() && offsets.front() >= 0 && offsets.back() < file.file_size &&
         std::ranges::adjacent_find(offsets, std::greater_equal()) == offsets.end();
}

std::vector<Range> SplitRange(const ScanTask& task, int64_t size) {
  if (task.length <= size) return {{task.start, task.length}};
  std::vector<int64_t> ends =
      HasUsableOffsets(*task.file) ? CutsAtOffsets(task, size) : EvenCuts(task, size);
  ends.push_back(task.start + task.length);
  std::vector<Range> ranges;
  int64_t start = task.start;
  for (const int64_t end : ends) {
    ranges.push_back({start, end - start});
    start = end;
  }
  return ranges;
}

std::vector<ScanTask> SplitTasks(const std::vector<ScanTask>& tasks, int64_t size) {
  std::vector<ScanTask> splits;
  for (const ScanTask& task : tasks) {
    for (const Range range : SplitRange(task, size)) {
      ScanTask& split = splits.emplace_back(task);
      split.start = range.start;
      split.length = range.length;
    }
  }
  return splits;
}

}  // namespace calve::task
