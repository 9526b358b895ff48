#include "scan/worker.h"

#include <mutex>
#include <stop_token>
#include <utility>

#include "catalog/open.h"
#include "io/kms/key_service.h"
#include "io/relocate.h"
#include "plan/planner.h"
#include "runtime/cancellation.h"
#include "scan/claims.h"
#include "scan/task_reader.h"

namespace calve::scan {
namespace {

using task::ScanContextPtr;
using task::ScanTask;

// The tasks of one shard after another. A lazy shard is planned when its turn comes.
class ShardTasks final : public task::TaskSource {
 public:
  ShardTasks(stream::Execution execution, task::Shard first, std::unique_ptr<ShardFeed> rest,
             const RunOptions& options)
      : execution_(std::move(execution)),
        leading_(first.context),
        first_(std::move(first)),
        rest_(std::move(rest)),
        threads_(options.read.threads > 0 ? options.read.threads : execution_.resources->threads),
        prune_(options.prune),
        own_(options.storage.relocations) {}

  Result<std::vector<ScanTask>> Next() override {
    std::vector<ScanTask> tasks;
    while (tasks.empty() || (!planner_ && rest_ && rest_->ready())) {
      ARROW_ASSIGN_OR_RAISE(const bool more, planner_ ? TakePlanned(tasks) : TakeShard(tasks));
      if (!more) break;
    }
    return tasks;
  }

  bool Stalls() override { return !planner_ && rest_ && rest_->Stalls(); }

  void Cancel() override {
    const std::scoped_lock lock(mutex_);
    cancelled_.request_stop();
    if (planner_) planner_->Cancel();
    if (rest_) rest_->Cancel();
  }

 private:
  Result<bool> TakePlanned(std::vector<ScanTask>& tasks) {
    ARROW_ASSIGN_OR_RAISE(std::vector<ScanTask> planned, planner_->Next());
    if (planned.empty()) ARROW_RETURN_NOT_OK(SetPlanner(nullptr));
    ARROW_RETURN_NOT_OK(Take(planned, tasks));
    return true;
  }

  Result<bool> TakeShard(std::vector<ScanTask>& tasks) {
    std::optional<task::Shard> shard = std::exchange(first_, std::nullopt);
    if (!shard && rest_) ARROW_RETURN_NOT_OK(rest_->Next().Value(&shard));
    if (!shard) return false;
    ++shards_taken_;
    if (auto& share = shard->lazy) {
      ARROW_ASSIGN_OR_RAISE(ScanContextPtr context, Admit(shard->context));
      ARROW_RETURN_NOT_OK(SetPlanner(plan::PlanManifests({std::move(share->manifests),
                                                          std::move(context),
                                                          share->filter,
                                                          share->appends,
                                                          {},
                                                          threads_},
                                                         execution_)));
    }
    for (std::vector<ScanTask>& group : shard->groups) ARROW_RETURN_NOT_OK(Take(group, tasks));
    return true;
  }

  Status Take(std::vector<ScanTask>& given, std::vector<ScanTask>& tasks) {
    for (ScanTask& task : given) {
      ARROW_ASSIGN_OR_RAISE(task.context, Admit(task.context));
      if (rest_) ARROW_RETURN_NOT_OK(claims_.Add(task, shards_taken_));
      tasks.push_back(std::move(task));
    }
    return Status::OK();
  }

  Status SetPlanner(std::unique_ptr<task::TaskSource> planner) {
    const std::scoped_lock lock(mutex_);
    planner_.swap(planner);
    return cancelled_.stop_requested() ? runtime::CancelledStatus() : Status::OK();
  }

  // The context to read by, where this one can be part of the same execution.
  Result<ScanContextPtr> Admit(const ScanContextPtr& context) {
    // The tasks of a lazy shard come with the one that their planner was given.
    if (context == last_given_ || context == last_admitted_) return last_admitted_;
    const auto mixed = [](std::string_view what) {
      return Status::Invalid("these tasks come from ", what, "; run each plan's on their own");
    };
    if (context->limit != leading_->limit) return mixed("plans with different limits");
    if (context->relocations != leading_->relocations)
      return mixed("plans with different relocations");
    if (context->origin != leading_->origin) return mixed("different tables of a catalog");
    if (const auto& key = context->wrapped_key)
      ARROW_RETURN_NOT_OK(execution_.keys->Admit(*key, cancelled_.get_token()));
    last_given_ = last_admitted_ = context;
    if (!prune_ || !own_.empty()) {
      auto changed = std::make_shared<task::ScanContext>(*context);
      changed->prune = context->prune && prune_;
      // They tell which paths of position deletes name a data file. The plan's take precedence.
      changed->relocations.insert(changed->relocations.begin(), own_.begin(), own_.end());
      last_admitted_ = std::move(changed);
    }
    return last_admitted_;
  }

  const stream::Execution execution_;
  const ScanContextPtr leading_;
  std::optional<task::Shard> first_;
  const std::unique_ptr<ShardFeed> rest_;
  const int threads_;
  const bool prune_;
  const std::vector<Relocation> own_;
  ScanContextPtr last_given_;
  ScanContextPtr last_admitted_;
  int64_t shards_taken_ = 0;
  Claims claims_;

  // Guards `cancelled_`, and `planner_` against all but the thread in `Next`, which alone sets it.
  std::mutex mutex_;
  std::stop_source cancelled_;
  std::unique_ptr<task::TaskSource> planner_;
};

// The worker's own may name a place as the table records it, or as the planner found it.
std::vector<Relocation> Combine(std::vector<Relocation> planned,
                                const std::vector<Relocation>& own) {
  for (Relocation& relocation : planned) {
    const bool by_record = io::FindRelocation(own, relocation.from) != nullptr;
    relocation.to = io::Relocated(own, by_record ? relocation.from : relocation.to);
  }
  planned.insert(planned.end(), own.begin(), own.end());
  return planned;
}

}  // namespace

Result<std::shared_ptr<Reader>> RunShards(const Runtime& runtime, task::Shard first,
                                          std::unique_ptr<ShardFeed> rest,
                                          const RunOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const auto own, catalog::WithAbsoluteTargets(options.storage.relocations));
  ARROW_ASSIGN_OR_RAISE(
      catalog::WorkerStore worker,
      catalog::OpenWorkerStore(runtime.resources(), *first.context, options.storage));
  stream::Execution execution(
      runtime.resources(),
      io::Relocate(std::move(worker.store), Combine(first.context->relocations, own)));
  execution.cache_scope = std::move(worker.cache_scope);
  execution.keys = std::make_shared<encryption::Keyring>(
      io::KeyService(runtime.resources(), std::move(worker.properties)), nullptr);
  return ReadShards(execution, std::move(first), std::move(rest), options);
}

Result<std::shared_ptr<Reader>> ReadShards(const stream::Execution& execution, task::Shard first,
                                           std::unique_ptr<ShardFeed> rest,
                                           const RunOptions& options) {
  ScanContextPtr context = first.context;
  return ReadTasks(
      execution, std::move(context),
      std::make_unique<ShardTasks>(execution, std::move(first), std::move(rest), options),
      options.read);
}

}  // namespace calve::scan
