#include "changes/changed_files.h"

#include <algorithm>
#include <string_view>
#include <tuple>
#include <unordered_map>

#include "format/metadata_columns.h"

namespace calve::changes {
namespace {

// Whether two tasks of one path give the same rows, deletes aside. A catalog that plans may cut the
// file in two ways; its parts are then compared row by row.
bool HaveSameRows(const task::ScanTask& a, const task::ScanTask& b, bool uses_lineage) {
  const auto origin = [](const task::ScanTask& task) {
    return std::tie(task.file->spec_id, task.file->partition, task.start);
  };
  const auto lineage = [](const task::ScanTask& task) {
    return std::tie(task.file->first_row_id, task.file->sequence_number);
  };
  return origin(a) == origin(b) && (a.length == b.length || (a.reaches_end() && b.reaches_end())) &&
         (!uses_lineage || lineage(a) == lineage(b));
}

}  // namespace

int64_t ChangedFile::ExpectedRows() const {
  const int64_t rows = std::max<int64_t>(task.file->record_count, 0);
  if (!contrast) return rows;
  int64_t deleted = 0;
  // A long run is taken to be like its newest file.
  const auto add = [&](const task::DeleteList& deletes) {
    for (const task::DeleteList::Run& run : deletes.runs()) {
      const auto files = deletes.FilesOf(run);
      if (run.pool) {
        format::AddRecorded(deleted, std::clamp<int64_t>(files.back()->record_count, 0, INT32_MAX) *
                                         std::ssize(files));
      } else {
        for (const auto& file : files) format::AddRecorded(deleted, file->record_count);
      }
    }
  };
  add(contrast->other.deletes);
  if (contrast->both_ways) add(task.deletes);
  return std::min(rows, deleted);
}

void ChangedFiles::AddShared(task::ScanTask from, task::ScanTask to) {
  using enum format::Content;
  // Sequence numbers play no part: they have already decided which deletes a task lists.
  task::DeleteList dropped = difference.Without(from.deletes, to.deletes);
  task::DeleteList added = difference.Without(to.deletes, from.deletes);
  if (dropped.empty() && added.empty()) return;
  const bool shares_keys =
      dropped.OfKind(kEqualityDeletes).empty() && added.OfKind(kEqualityDeletes).empty();
  if (dropped.empty()) {
    to.deletes = std::move(added);
    deleted.push_back({std::move(from), Contrast{std::move(to), false, shares_keys}});
  } else if (added.empty()) {
    from.deletes = std::move(dropped);
    inserted.push_back({std::move(to), Contrast{std::move(from), false, shares_keys}});
  } else {
    if (shares_keys) from.deletes = from.deletes.OfKind(kPositionDeletes);
    mixed.push_back({std::move(to), Contrast{std::move(from), true, shares_keys}});
  }
}

ChangedFiles ChangedFiles::Match(std::vector<task::ScanTask> from, std::vector<task::ScanTask> to,
                                 bool uses_lineage) {
  ChangedFiles files;
  // A snapshot may list a file twice, and then has its rows twice.
  std::unordered_multimap<std::string_view, task::ScanTask*> unmatched;
  for (task::ScanTask& task : from) unmatched.emplace(task.file->path, &task);
  for (task::ScanTask& task : to) {
    const auto [first, last] = unmatched.equal_range(task.file->path);
    const auto match = std::find_if(first, last, [&](const auto& entry) {
      return HaveSameRows(*entry.second, task, uses_lineage);
    });
    if (match == last) {
      files.inserted.push_back({std::move(task)});
      continue;
    }
    task::ScanTask earlier = std::exchange(*match->second, {});
    unmatched.erase(match);
    files.AddShared(std::move(earlier), std::move(task));
  }
  for (task::ScanTask& task : from) {
    if (task.file) files.deleted.push_back({std::move(task)});
  }
  return files;
}

bool UsesLineage(const plan::PlanRequest& request) {
  const auto is_lineage = [](int32_t id) {
    return id == format::kRowIdColumnId || id == format::kLastUpdatedColumnId;
  };
  return std::ranges::any_of(request.context->projection, is_lineage) ||
         std::ranges::any_of(expr::FieldIds(*request.filter), is_lineage);
}

}  // namespace calve::changes
