#include "calve/plan.h"
#include "scan/state.h"
#include "scan/task_reader.h"
#include "scan/worker.h"
#include "task/shard.h"

namespace calve {
namespace {

class SplitSource final : public task::TaskSource {
 public:
  SplitSource(std::unique_ptr<task::TaskSource> files, int64_t size)
      : files_(std::move(files)), size_(size) {}

  Result<std::vector<task::ScanTask>> Next() override {
    ARROW_ASSIGN_OR_RAISE(const std::vector<task::ScanTask> tasks, files_->Next());
    return task::SplitTasks(tasks, size_);
  }
  void Cancel() override { files_->Cancel(); }

 private:
  const std::unique_ptr<task::TaskSource> files_;
  const int64_t size_;
};

// For tasks that may leave the process: their keys are sealed under the one that the snapshot's
// own derives from. Blocks while that is unwrapped.
Result<task::ScanContextPtr> ContextToShare(const Scan& scan) {
  const plan::PlanRequest& request = scan.state().request;
  const format::Snapshot* const snapshot = request.choice.snapshot;
  if (snapshot == nullptr || !snapshot->key_id) return request.context;
  const auto keys = scan.state().table->NewExecution().keys;
  auto context = std::make_shared<task::ScanContext>(*request.context);
  ARROW_ASSIGN_OR_RAISE(const format::WrappedKey root, keys->RootOf(*snapshot->key_id));
  ARROW_ASSIGN_OR_RAISE(context->seal, keys->Admit(root, {}));
  context->wrapped_key = root;
  return context;
}

Result<std::unique_ptr<task::TaskSource>> StartPlanning(const Scan& scan,
                                                        const task::ScanContextPtr& context,
                                                        const PlanOptions& options,
                                                        std::vector<int32_t> metrics_to_keep) {
  if (options.split_size.value_or(1) < 1)
    return Status::Invalid("the split size must be at least one byte");
  plan::PlanRequest request = scan.state().request;
  request.metrics_to_keep = std::move(metrics_to_keep);
  request.threads = scan.state().table->resources->threads;
  request.context = context;
  const stream::Execution execution = scan.state().table->NewExecution();
  std::unique_ptr<task::TaskSource> source = plan::PlanTasks(std::move(request), execution);
  if (context->limit) source = scan::CutAtLimit(execution, context, std::move(source));
  if (options.split_size)
    source = std::make_unique<SplitSource>(std::move(source), *options.split_size);
  return source;
}

std::vector<Shard> Publish(std::vector<task::Shard> shards) {
  std::vector<Shard> handles;
  handles.reserve(shards.size());
  for (task::Shard& shard : shards)
    handles.emplace_back(std::make_shared<const task::Shard>(std::move(shard)));
  return handles;
}

}  // namespace

Result<Plan> Plan::Make(const Scan& scan, const PlanOptions& options) {
  return Guarded([&]() -> Result<Plan> {
    auto whole = std::make_shared<task::Shard>();
    ARROW_ASSIGN_OR_RAISE(whole->context, ContextToShare(scan));
    std::vector<int32_t> measured;
    if (options.column_statistics) measured = task::MeasuredColumns(*whole->context);
    ARROW_ASSIGN_OR_RAISE(const auto source,
                          StartPlanning(scan, whole->context, options, std::move(measured)));
    std::vector<task::ScanTask>& all = whole->groups.emplace_back();
    ARROW_RETURN_NOT_OK(plan::ForEachTask(*source, {}, [&](task::ScanTask task) {
      all.push_back(std::move(task));
      return Status::OK();
    }));
    whole->statistics = task::Measure(*whole->context, whole->groups);
    return Plan(scan, std::move(whole));
  });
}

std::vector<Task> Plan::tasks() const { return std::move(Shard(whole_).groups().front()); }

Result<Statistics> Plan::statistics() const { return Shard(whole_).statistics(); }

Result<std::vector<Shard>> Plan::Assign(const ShardOptions& options) const {
  return Guarded([&] {
    return task::AssignTasks(whole_->context, whole_->groups.front(), options).Map(Publish);
  });
}

Result<std::shared_ptr<Reader>> Plan::Read(const ReadOptions& options) const {
  return Guarded([&] {
    return scan::ReadShards(scan_.state().table->NewExecution(), *whole_, nullptr,
                            {.read = options});
  });
}

Result<ScanSize> EstimateSize(const Scan& scan) {
  return Guarded([&]() -> Result<ScanSize> {
    if (scan.state().request.elsewhere) {
      return Status::NotImplemented(
          "the catalog plans this table's scans, so its size is not known");
    }
    ARROW_ASSIGN_OR_RAISE(
        const auto manifests,
        plan::ChooseManifests(scan.state().request, scan.state().table->NewExecution()));
    const auto add = [](std::optional<int64_t>& sum, std::optional<int64_t> count) {
      sum = sum && count && *count >= 0 ? std::optional(task::SaturatingAdd(*sum, *count))
                                        : std::nullopt;
    };
    ScanSize size{std::ssize(manifests), 0, 0};
    for (const format::ManifestFile& manifest : manifests) {
      if (manifest.holds_deletes) continue;
      add(size.files, manifest.added_files);
      add(size.files, manifest.existing_files);
      add(size.rows, manifest.added_rows);
      add(size.rows, manifest.existing_rows);
    }
    return size;
  });
}

Result<TaskStream> StreamTasks(const Scan& scan, const PlanOptions& options) {
  return Guarded([&]() -> Result<TaskStream> {
    ARROW_ASSIGN_OR_RAISE(const auto context, ContextToShare(scan));
    ARROW_ASSIGN_OR_RAISE(auto source, StartPlanning(scan, context, options, {}));
    return TaskStream(std::move(source));
  });
}

Result<std::vector<Shard>> MakeLazyShards(const Scan& scan, const ShardOptions& options) {
  return Guarded([&]() -> Result<std::vector<Shard>> {
    const plan::PlanRequest& request = scan.state().request;
    // A catalog that plans gives files, and no manifests to share out.
    if (request.elsewhere) {
      ARROW_ASSIGN_OR_RAISE(const Plan plan, Plan::Make(scan));
      return plan.Assign(options);
    }
    task::ManifestShare whole{{}, request.filter, plan::WithoutTable(request).appends};
    ARROW_ASSIGN_OR_RAISE(whole.manifests,
                          plan::ChooseManifests(request, scan.state().table->NewExecution()));
    ARROW_ASSIGN_OR_RAISE(const auto context, ContextToShare(scan));
    return task::AssignManifests(context, whole, options).Map(Publish);
  });
}

Result<std::vector<size_t>> Route(const std::vector<Shard>& shards, size_t workers,
                                  const Router& router) {
  if (workers == 0) return Status::Invalid("there are no workers to route shards to");
  std::vector<size_t> chosen;
  for (const Shard& shard : shards) {
    size_t worker = static_cast<size_t>(shard.index()) % workers;
    if (router) ARROW_RETURN_NOT_OK(Guarded([&] { return router(shard, workers); }).Value(&worker));
    if (worker >= workers) {
      return Status::Invalid("the router chose worker ", worker, " for shard ", shard.index(),
                             ", but there are only ", workers);
    }
    chosen.push_back(worker);
  }
  return chosen;
}

}  // namespace calve
