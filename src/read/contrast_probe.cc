#include "read/contrast_probe.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "format/metadata_columns.h"

namespace calve::read {
namespace {

// `task`, with only those position deletes that `other` lacks.
task::ScanTask WithUnsharedPositions(task::ScanTask task, const task::ScanTask& other) {
  task.deletes = task.deletes.OfKind(format::Content::kPositionDeletes).Without(other.deletes);
  return task;
}

// Equal bounds are not enough: both may be cut to a start that many paths have.
bool HasDeletesThatMayMiss(const task::ScanTask& task) {
  const std::string& path = task.file->path;
  return std::ranges::any_of(task.deletes, [&](const format::ContentFilePtr& file) {
    if (file->content != format::Content::kPositionDeletes || file->referenced_data_file == path) {
      return false;
    }
    const format::ColumnMetrics* paths = file->FindMetrics(format::kDeletePathColumnId);
    return paths == nullptr || (paths->lower_bound != path && paths->upper_bound != path);
  });
}

PositionSet AllPositions(const FileDeletes& deletes) {
  PositionSet all;
  for (const FileDeletes::ByPosition& part : deletes.by_position) all.Add(*part.positions);
  return all;
}

}  // namespace

Result<std::unique_ptr<ContrastProbe>> ContrastProbe::Make(const task::ScanTask& task,
                                                           const Contrast& contrast,
                                                           DeleteLoader& loader) {
  if (!contrast.shares_keys) return nullptr;
  const task::ScanTask there = WithUnsharedPositions(contrast.other, task);
  // One way, the task's own deletes can only take rows from the result.
  const task::ScanTask here =
      WithUnsharedPositions(task, contrast.both_ways ? contrast.other : task);
  if (!HasDeletesThatMayMiss(here) && !HasDeletesThatMayMiss(there)) return nullptr;
  auto probe = std::make_unique<ContrastProbe>();
  ARROW_ASSIGN_OR_RAISE(probe->only_here_, loader.Request(here));
  ARROW_ASSIGN_OR_RAISE(probe->only_there_, loader.Request(there));
  return probe;
}

stream::Wait ContrastProbe::Load() {
  stream::Wait wait;
  wait.shared = std::exchange(only_here_.works, {});
  std::ranges::move(std::exchange(only_there_.works, {}), std::back_inserter(wait.shared));
  return wait;
}

bool ContrastProbe::FindsNoChange(const std::string& data_path) const {
  PositionSet here = AllPositions(only_here_.Finish(data_path));
  const PositionSet there = AllPositions(only_there_.Finish(data_path));
  if (here.size() != there.size()) return false;
  here.Add(there);
  return here.size() == there.size();
}

}  // namespace calve::read
