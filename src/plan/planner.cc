#include "plan/planner.h"

#include "plan/manifest_list.h"
#include "plan/manifest_stream.h"
#include "plan/plan_state.h"

namespace calve::plan {
namespace {

using format::ManifestFile;
using Tasks = std::vector<task::ScanTask>;

class Planner final : public task::TaskSource {
 public:
  /// Called once, by the first `Next`.
  using MakeRequest = std::function<Result<ManifestPlanRequest>(const std::stop_token&)>;

  Planner(MakeRequest make_request, stream::Execution execution)
      : make_request_(std::move(make_request)), execution_(std::move(execution)) {}

  Result<Tasks> Next() override {
    if (stop_.stop_requested()) return runtime::CancelledStatus();
    ARROW_RETURN_NOT_OK(failure_);
    Result<Tasks> tasks = Guarded([&] { return Advance(); });
    failure_ = tasks.status();
    return tasks;
  }

  void Cancel() override { stop_.request_stop(); }

 private:
  Result<Tasks> Advance() {
    if (make_request_) ARROW_RETURN_NOT_OK(Start());
    if (!stream_) return Tasks();
    ARROW_ASSIGN_OR_RAISE(const std::shared_ptr<Tasks> tasks, stream_->Next());
    if (tasks) return std::move(*tasks);
    // The delete index goes back to the budget while the last files are still being read.
    stream_.reset();
    plan_.reset();
    execution_.recorder->Update([](Metrics& metrics) { metrics.planning_finished = true; });
    return Tasks();
  }

  Status Start() {
    ARROW_ASSIGN_OR_RAISE(ManifestPlanRequest request,
                          std::exchange(make_request_, nullptr)(stop_.get_token()));
    plan_ = std::make_unique<PlanState>(std::move(request), execution_);
    const std::shared_ptr<stream::SharedWork> index_deletes = IndexDeletes(*plan_);
    std::vector<stream::UnitPtr> units;
    for (const ManifestFile& manifest : plan_->request.manifests) {
      if (manifest.holds_deletes) continue;
      units.push_back(MakeDataManifestUnit(*plan_, manifest, index_deletes));
    }
    // A lookup likely needs most manifests to reach its limit, so it fetches them all at once.
    const bool may_end_early = plan_->request.context->limit && !plan_->pruner.IsLookup();
    stream_ = std::make_unique<ManifestStream<Tasks>>(
        std::move(units), execution_,
        ManifestStreamOptions{.threads = std::max(plan_->request.threads, 1),
                              .deepens_gradually = may_end_early,
                              .stop = stop_.get_token()});
    return Status::OK();
  }

  MakeRequest make_request_;
  const stream::Execution execution_;
  std::stop_source stop_;
  Status failure_;
  std::unique_ptr<PlanState> plan_;
  // Its units refer to `plan_`.
  std::unique_ptr<ManifestStream<Tasks>> stream_;
};

Result<std::vector<ManifestFile>> Prune(std::vector<ManifestFile> listed,
                                        const PlanRequest& request) {
  const Pruner pruner(request.filter, request.context);
  std::vector<ManifestFile> chosen;
  std::vector<ManifestFile> deletes;
  for (ManifestFile& manifest : listed) {
    if (manifest.holds_deletes) {
      deletes.push_back(std::move(manifest));
      continue;
    }
    ARROW_ASSIGN_OR_RAISE(const bool might_match, pruner.MightMatch(manifest));
    if (might_match) chosen.push_back(std::move(manifest));
  }
  // Appended rows are given as they were appended, whatever deleted them since.
  if (chosen.empty() || request.choice.appends) return chosen;

  const std::optional<int32_t> data_spec = OnlyDataSpec(chosen);
  for (ManifestFile& manifest : deletes) {
    if (manifest.spec_id != data_spec) manifest.partitions.clear();
    ARROW_ASSIGN_OR_RAISE(const bool might_match, pruner.MightMatch(manifest));
    if (might_match) chosen.push_back(std::move(manifest));
  }
  return chosen;
}

}  // namespace

Result<std::vector<ManifestFile>> ChooseManifests(const PlanRequest& request,
                                                  const stream::Execution& execution,
                                                  const std::stop_token& stop) {
  const SnapshotChoice& choice = request.choice;
  if (choice.snapshot == nullptr) return std::vector<ManifestFile>();
  // Each append's own list is read, since a later compaction may have dropped its manifests.
  ARROW_ASSIGN_OR_RAISE(
      std::vector<ManifestFile> listed,
      ListManifests(choice.appends.value_or(std::vector{choice.snapshot}),
                    {choice.appends.has_value(), request.TotalsOf()}, execution, stop));
  execution.recorder->Add(&Metrics::manifests_total, std::ssize(listed));
  const auto timer = execution.Time(&Metrics::time_elapsed_planning);
  return Prune(std::move(listed), request);
}

ManifestPlanRequest WithoutTable(const PlanRequest& request) {
  ManifestPlanRequest result{.context = request.context,
                             .filter = request.filter,
                             .metrics_to_keep = request.metrics_to_keep,
                             .threads = request.threads};
  if (request.choice.appends) {
    std::vector<int64_t>& ids = result.appends.emplace();
    for (const format::Snapshot* append : *request.choice.appends) ids.push_back(append->id);
  }
  return result;
}

std::unique_ptr<task::TaskSource> PlanTasks(PlanRequest request, stream::Execution execution) {
  if (const PlanElsewhere elsewhere = std::exchange(request.elsewhere, nullptr)) {
    return elsewhere(std::move(request), std::move(execution));
  }
  auto choose = [request = std::move(request),
                 execution](const std::stop_token& stop) -> Result<ManifestPlanRequest> {
    ManifestPlanRequest result = WithoutTable(request);
    ARROW_ASSIGN_OR_RAISE(result.manifests, ChooseManifests(request, execution, stop));
    return result;
  };
  return std::make_unique<Planner>(std::move(choose), std::move(execution));
}

Status ForEachTask(task::TaskSource& source, const std::stop_token& stop,
                   const std::function<Status(task::ScanTask)>& take) {
  const std::stop_callback on_stop(stop, [&] { source.Cancel(); });
  while (true) {
    ARROW_ASSIGN_OR_RAISE(Tasks tasks, source.Next());
    if (tasks.empty()) return Status::OK();
    for (task::ScanTask& task : tasks) ARROW_RETURN_NOT_OK(take(std::move(task)));
  }
}

std::unique_ptr<task::TaskSource> PlanManifests(ManifestPlanRequest request,
                                                stream::Execution execution) {
  auto take = [request = std::move(request),
               recorder = execution.recorder](const std::stop_token& /*stop*/) mutable {
    // A worker has seen no list, and one that has keeps the list's total.
    recorder->Update([&](Metrics& metrics) {
      metrics.manifests_total = std::max(metrics.manifests_total, std::ssize(request.manifests));
    });
    return Result<ManifestPlanRequest>(std::move(request));
  };
  return std::make_unique<Planner>(std::move(take), std::move(execution));
}

}  // namespace calve::plan
