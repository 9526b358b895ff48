#include <algorithm>
#include <array>
#include <functional>
#include <future>
#include <iterator>
#include <unordered_map>

#include "changes/changed_files.h"
#include "changes/delete_reach.h"
#include "plan/plan_state.h"

namespace calve::changes {
namespace {

using format::ManifestFile;
using Manifests = std::vector<ManifestFile>;
using Tasks = std::vector<task::ScanTask>;

// One value for each snapshot.
template <typename Value>
using Both = std::array<Value, 2>;
constexpr size_t kFrom = 0;
constexpr size_t kTo = 1;

// At once, so that their requests overlap.
template <typename Value, typename Work>
Result<Both<Value>> ForBoth(const Work& work) {
  const auto run = [&](size_t side) {
    return Guarded([&]() -> Result<Value> { return work(side); });
  };
  std::future<Result<Value>> earlier = std::async(std::launch::async, run, kFrom);
  Result<Value> later = run(kTo);
  Both<Value> both;
  ARROW_RETURN_NOT_OK(earlier.get().Value(&both[kFrom]));
  ARROW_RETURN_NOT_OK(std::move(later).Value(&both[kTo]));
  return both;
}

// The data manifests, or the delete manifests, of two lists.
struct ManifestDifference {
  ManifestDifference(const Both<Manifests>& lists, bool of_deletes, bool uses_lineage) {
    std::unordered_multimap<std::string_view, const ManifestFile*> unmatched;
    for (const ManifestFile& manifest : lists[kFrom]) {
      if (manifest.holds_deletes == of_deletes) unmatched.emplace(manifest.path, &manifest);
    }
    std::vector<bool> is_shared(lists[kFrom].size());
    for (const ManifestFile& manifest : lists[kTo]) {
      if (manifest.holds_deletes != of_deletes) continue;
      // What its entries inherit must agree too. An upgrade to v3 gives old manifests row ids.
      const auto match = unmatched.find(manifest.path);
      if (match == unmatched.end() || match->second->sequence_number != manifest.sequence_number ||
          (uses_lineage && match->second->first_row_id != manifest.first_row_id)) {
        only[kTo].push_back(manifest);
        continue;
      }
      shared.push_back(manifest);
      is_shared[match->second - lists[kFrom].data()] = true;
      unmatched.erase(match);
    }
    for (size_t i = 0; i < is_shared.size(); ++i) {
      const ManifestFile& manifest = lists[kFrom][i];
      if (manifest.holds_deletes == of_deletes && !is_shared[i]) only[kFrom].push_back(manifest);
    }
  }

  bool is_none() const { return only[kFrom].empty() && only[kTo].empty(); }
  Manifests All() const {
    Manifests all = only[kFrom];
    all.insert(all.end(), only[kTo].begin(), only[kTo].end());
    all.insert(all.end(), shared.begin(), shared.end());
    return all;
  }

  Both<Manifests> only;
  Manifests shared;
};

class ManifestComparison {
 public:
  ManifestComparison(const Both<const plan::PlanRequest*>& requests, const Both<Manifests>& lists,
                     stream::Execution execution, std::stop_token stop)
      : requests_(requests),
        execution_(std::move(execution)),
        stop_(std::move(stop)),
        uses_lineage_(UsesLineage(*requests[kTo])),
        data_(lists, /*of_deletes=*/false, uses_lineage_),
        deletes_(lists, /*of_deletes=*/true, /*uses_lineage=*/false) {}

  Result<ChangedFiles> Run() {
    if (deletes_.is_none() && data_.is_none()) return ChangedFiles();
    if (deletes_.is_none() && (data_.only[kFrom].empty() || data_.only[kTo].empty())) {
      // Most likely appends, whose files are newer than every delete.
      ARROW_ASSIGN_OR_RAISE(Both<Tasks> tasks, UnsharedTasks());
      if (AreNewerThanDeletes(tasks[kFrom]) && AreNewerThanDeletes(tasks[kTo])) {
        return ChangedFiles::Match(std::move(tasks[kFrom]), std::move(tasks[kTo]), uses_lineage_);
      }
    }
    ARROW_ASSIGN_OR_RAISE(DeleteReach reach, IndexDeletes());
    ARROW_ASSIGN_OR_RAISE(Both<Tasks> tasks, UnsharedTasks());
    for (const Tasks& side : tasks) {
      for (const task::ScanTask& task : side) reach.Meet(task.deletes);
    }
    ChangedFiles files =
        ChangedFiles::Match(std::move(tasks[kFrom]), std::move(tasks[kTo]), uses_lineage_);

    Manifests touched;
    Manifests others;
    for (const ManifestFile& manifest : data_.shared) {
      (reach.MayTouch(manifest) ? touched : others).push_back(manifest);
    }
    ARROW_RETURN_NOT_OK(AddShared(std::move(touched), reach, files));
    if (reach.has_strays()) ARROW_RETURN_NOT_OK(AddShared(std::move(others), reach, files));
    return files;
  }

 private:
  Status AddShared(Manifests manifests, DeleteReach& reach, ChangedFiles& files) const {
    return ForEachFile(std::move(manifests), [&](const task::ScanTask& task) {
      ARROW_ASSIGN_OR_RAISE(task::ScanTask from, AsOf(kFrom, task));
      ARROW_ASSIGN_OR_RAISE(task::ScanTask to, AsOf(kTo, task));
      reach.Meet(from.deletes);
      reach.Meet(to.deletes);
      files.AddShared(std::move(from), std::move(to));
      return Status::OK();
    });
  }

  bool AreNewerThanDeletes(const Tasks& tasks) const {
    if (deletes_.shared.empty()) return true;
    const int64_t newest =
        std::ranges::max_element(deletes_.shared, {}, &ManifestFile::sequence_number)
            ->sequence_number;
    return std::ranges::all_of(
        tasks, [&](const task::ScanTask& task) { return task.file->sequence_number > newest; });
  }

  Result<DeleteReach> IndexDeletes() {
    plan::ManifestPlanRequest request = plan::WithoutTable(*requests_[kTo]);
    // The data manifests are not read; their specs tell which deletes may be pruned.
    request.manifests = deletes_.All();
    std::ranges::move(data_.All(), std::back_inserter(request.manifests));
    plan::PlanState plan(std::move(request), execution_);
    ARROW_ASSIGN_OR_RAISE(listed_, plan::ListDeleteFiles(plan, stop_));

    const auto timer = execution_.Time(&Metrics::time_elapsed_planning);
    Both<std::vector<format::ContentFilePtr>> files;
    const size_t from_end = deletes_.only[kFrom].size();
    const size_t to_end = from_end + deletes_.only[kTo].size();
    for (size_t i = 0; i < listed_.size(); ++i) {
      if (i < from_end || i >= to_end) {
        std::ranges::copy(listed_[i]->files, std::back_inserter(files[kFrom]));
      }
      if (i >= from_end) std::ranges::copy(listed_[i]->files, std::back_inserter(files[kTo]));
    }
    DeleteReach reach(files[kFrom], files[kTo], requests_[kTo]->context);
    for (const size_t side : {kFrom, kTo}) {
      ARROW_ASSIGN_OR_RAISE(indexes_[side], plan::DeleteIndex::Make(std::move(files[side]),
                                                                    requests_[side]->context));
      index_memory_[side] = runtime::Reservation(execution_.memory, indexes_[side]->bytes());
      std::ranges::copy(indexes_[side]->key_ids(), std::back_inserter(key_ids_));
    }
    return reach;
  }

  // The tasks come without deletes, and with the metrics that matching them takes.
  Status ForEachFile(Manifests manifests, const std::function<Status(task::ScanTask)>& take) const {
    if (manifests.empty()) return Status::OK();
    plan::ManifestPlanRequest request = plan::WithoutTable(*requests_[kTo]);
    request.manifests = std::move(manifests);
    request.metrics_to_keep = key_ids_;
    return plan::ForEachTask(*plan::PlanManifests(std::move(request), execution_), stop_, take);
  }

  Result<task::ScanTask> AsOf(size_t side, task::ScanTask task) const {
    task.context = requests_[side]->context;
    if (!indexes_[side]) return task;
    ARROW_ASSIGN_OR_RAISE(task.deletes, indexes_[side]->Match(*task.file));
    return task;
  }

  Result<Both<Tasks>> UnsharedTasks() const {
    return ForBoth<Tasks>([&](size_t side) -> Result<Tasks> {
      Tasks tasks;
      ARROW_RETURN_NOT_OK(ForEachFile(data_.only[side], [&](task::ScanTask task) {
        return AsOf(side, std::move(task)).Value(&tasks.emplace_back());
      }));
      return tasks;
    });
  }

  const Both<const plan::PlanRequest*> requests_;
  const stream::Execution execution_;
  const std::stop_token stop_;
  const bool uses_lineage_;
  const ManifestDifference data_;
  const ManifestDifference deletes_;

  // Empty until the deletes are indexed.
  std::vector<std::shared_ptr<plan::DeleteFiles>> listed_;
  Both<std::optional<plan::DeleteIndex>> indexes_;
  Both<runtime::Reservation> index_memory_;
  std::vector<int32_t> key_ids_;
};

// A catalog that plans shows no manifests, so all of both snapshots' tasks are compared. One plan
// at a time, since each may bring the credentials for what follows.
Result<ChangedFiles> CompareTasks(const Both<const plan::PlanRequest*>& requests,
                                  const stream::Execution& execution, const std::stop_token& stop) {
  Both<Tasks> tasks;
  for (const size_t side : {kFrom, kTo}) {
    ARROW_RETURN_NOT_OK(plan::ForEachTask(*plan::PlanTasks(*requests[side], execution), stop,
                                          [&](task::ScanTask task) {
                                            tasks[side].push_back(std::move(task));
                                            return Status::OK();
                                          }));
  }
  return ChangedFiles::Match(std::move(tasks[kFrom]), std::move(tasks[kTo]),
                             UsesLineage(*requests[kTo]));
}

}  // namespace

Result<ChangedFiles> PlanChanges(const plan::PlanRequest& from, const plan::PlanRequest& to,
                                 const stream::Execution& execution, const std::stop_token& stop) {
  if (from.choice.snapshot == to.choice.snapshot) return ChangedFiles();
  const Both<const plan::PlanRequest*> requests = {&from, &to};
  if (to.elsewhere) return CompareTasks(requests, execution, stop);
  const auto list = [&](size_t side) {
    return plan::ChooseManifests(*requests[side], execution, stop);
  };
  ARROW_ASSIGN_OR_RAISE(const Both<Manifests> lists, ForBoth<Manifests>(list));
  return ManifestComparison(requests, lists, execution, stop).Run();
}

}  // namespace calve::changes
