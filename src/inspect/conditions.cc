#include "inspect/conditions.h"

#include <algorithm>
#include <map>

#include "inspect/obstacles.h"
#include "plan/manifest_list.h"
#include "plan/manifest_stream.h"
#include "plan/manifest_unit.h"
#include "plan/pruning.h"

namespace calve::inspect {
namespace {

using expr::Op;

// Each is held against every entry. Those after so many are weighed as one.
constexpr size_t kMostConditions = 20;

// Filter text gets SQL's meaning by a test for null beside each negation, which stays with it here.
std::vector<expr::ExprPtr> SplitFilter(const expr::ExprPtr& filter) {
  if (filter->is_constant()) return {};
  if (filter->op != Op::kAnd) return {filter};
  std::vector<std::vector<expr::ExprPtr>> groups;
  for (const expr::ExprPtr& part : filter->children) {
    const auto is_paired = [&](const expr::Expr& last) {
      return expr::IsNegative(part->op) && expr::IsNegative(last.op) &&
             part->term.field_id == last.term.field_id &&
             (part->op == Op::kNotNull || last.op == Op::kNotNull);
    };
    if (groups.empty() || (groups.size() < kMostConditions &&
                           (groups.back().size() > 1 || !is_paired(*groups.back().back())))) {
      groups.emplace_back();
    }
    groups.back().push_back(part);
  }
  std::vector<expr::ExprPtr> conditions;
  conditions.reserve(groups.size());
  for (auto& group : groups) conditions.push_back(expr::And(std::move(group)));
  return conditions;
}

struct Probe {
  expr::ExprPtr test;
  plan::Pruner pruner;
  std::vector<int32_t> trusted_ids;
};

// What one condition made of some files.
struct Verdicts {
  void Add(const Verdicts& other) {
    by_partition += other.by_partition;
    by_bounds += other.by_bounds;
    for (const auto& [blame, files] : other.kept) kept[blame] += files;
    spec_ids.insert(other.spec_ids.begin(), other.spec_ids.end());
  }

  int64_t by_partition = 0;
  int64_t by_bounds = 0;
  std::map<Blame, int64_t, std::greater<>> kept;
  std::set<int32_t> spec_ids;
};

// Gives one item: the `Verdicts` of each probe.
class ProbeUnit final : public plan::ManifestUnit {
 public:
  // `probes` and `appends`, which are sorted, must outlive it.
  ProbeUnit(const plan::ManifestSource& source, stream::Execution execution,
            const std::vector<Probe>& probes, const std::optional<std::vector<int64_t>>& appends)
      : ManifestUnit(source, std::move(execution)),
        probes_(probes),
        appends_(appends),
        verdicts_(probes.size()) {}

 private:
  Result<bool> Visit(plan::ManifestReader& reader) override {
    if (appends_ && !(reader.IsAdded() &&
                      std::ranges::binary_search(*appends_, reader.SnapshotId().value_or(-1)))) {
      return false;
    }
    for (size_t i = 0; i < probes_.size(); ++i) {
      if (i == pruners_.size()) pruners_.emplace_back(probes_[i].pruner, reader);
      ARROW_RETURN_NOT_OK(Judge(probes_[i], pruners_[i], reader, verdicts_[i]));
    }
    return false;
  }

  static Status Judge(const Probe& probe, plan::EntryPruner& pruner, plan::ManifestReader& reader,
                      Verdicts& verdicts) {
    verdicts.spec_ids.insert(reader.spec().spec_id);
    ARROW_ASSIGN_OR_RAISE(const expr::ExprPtr* residual, pruner.Residual());
    if ((*residual)->op == Op::kFalse) {
      ++verdicts.by_partition;
    } else if (pruner.VerdictOfMetrics(*residual) == Op::kFalse) {
      ++verdicts.by_bounds;
    } else {
      ++verdicts.kept[BlameMetrics(*residual, reader.file(), probe.trusted_ids)];
    }
    return Status::OK();
  }

  std::optional<stream::Item> TakeItem(const plan::ManifestReader* ended) override {
    if (ended == nullptr) return std::nullopt;
    return stream::Item{std::make_shared<std::vector<Verdicts>>(std::move(verdicts_))};
  }

  const std::vector<Probe>& probes_;
  const std::optional<std::vector<int64_t>>& appends_;
  std::vector<plan::EntryPruner> pruners_;
  std::vector<Verdicts> verdicts_;
};

// The data manifests that the whole filter leaves. Counts those that each condition rules out.
Result<std::vector<format::ManifestFile>> ProbeList(std::vector<format::ManifestFile> listed,
                                                    const plan::PlanRequest& request,
                                                    const std::vector<Probe>& probes,
                                                    std::vector<Condition>& conditions) {
  const plan::Pruner unfiltered(expr::True(), request.context);
  std::vector<format::ManifestFile> left;
  for (format::ManifestFile& manifest : listed) {
    ARROW_ASSIGN_OR_RAISE(const bool has_files, unfiltered.MightMatch(manifest));
    if (manifest.holds_deletes || !has_files) continue;
    bool is_left = true;
    for (size_t i = 0; i < probes.size(); ++i) {
      ARROW_ASSIGN_OR_RAISE(const bool might_match, probes[i].pruner.MightMatch(manifest));
      conditions[i].manifests_pruned += might_match ? 0 : 1;
      is_left = is_left && might_match;
    }
    if (is_left) left.push_back(std::move(manifest));
  }
  return left;
}

Result<std::vector<Verdicts>> ProbeEntries(const std::vector<format::ManifestFile>& manifests,
                                           const plan::PlanRequest& request,
                                           const std::vector<Probe>& probes,
                                           const stream::Execution& execution,
                                           const std::stop_token& stop) {
  std::optional<std::vector<int64_t>> appends = plan::WithoutTable(request).appends;
  if (appends) std::ranges::sort(*appends);
  plan::EntryPrograms programs;
  std::vector<stream::UnitPtr> units;
  units.reserve(manifests.size());
  for (const format::ManifestFile& manifest : manifests) {
    units.push_back(std::make_unique<ProbeUnit>(
        plan::ManifestSource{manifest, request.context->specs, programs}, execution, probes,
        appends));
  }
  plan::ManifestStream<std::vector<Verdicts>> stream(std::move(units), execution,
                                                     {.threads = request.threads, .stop = stop});
  std::vector<Verdicts> totals(probes.size());
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const auto verdicts, stream.Next());
    if (!verdicts) return totals;
    for (size_t i = 0; i < totals.size(); ++i) totals[i].Add((*verdicts)[i]);
  }
}

std::vector<Reason> ReasonsOf(const expr::ExprPtr& test, const Verdicts& verdicts,
                              const task::ScanContext& context) {
  int64_t total = 0;
  for (const auto& [blame, files] : verdicts.kept) total += files;
  if (total == 0) return {{"no_files", "no file is left for it to rule out"}};
  std::vector<Reason> reasons;
  if (verdicts.kept.begin()->first.obstacle != Obstacle::kAllMatch) {
    reasons.push_back(PartitionReason(test, verdicts.spec_ids, context));
  }
  for (const auto& [blame, files] : verdicts.kept) {
    reasons.push_back(MetricsReason(blame, files, total, context));
  }
  return reasons;
}

}  // namespace

Result<std::vector<Condition>> WeighConditions(const plan::PlanRequest& request,
                                               const stream::Execution& execution,
                                               const std::stop_token& stop) {
  const task::ScanContext& context = *request.context;
  std::vector<Probe> probes;
  std::vector<Condition> conditions;
  for (const expr::ExprPtr& test : SplitFilter(request.filter)) {
    probes.push_back({test, plan::Pruner(test, request.context),
                      plan::WithTrustedMetrics(expr::FieldIds(*test), context)});
    conditions.push_back({expr::ToString(*test, *context.readable_schema)});
  }
  if (probes.empty() || !context.prune || request.elsewhere) {
    const Reason reason =
        context.prune ? Reason{"planned_by_catalog",
                               "as far as calve can tell: the catalog plans this table's scans"}
                      : Reason{"pruning_off", "pruning is turned off"};
    for (Condition& condition : conditions) condition.reasons = {reason};
    return conditions;
  }

  const plan::SnapshotChoice& choice = request.choice;
  std::vector<const format::Snapshot*> snapshots;
  if (choice.snapshot != nullptr) snapshots = choice.appends.value_or(std::vector{choice.snapshot});
  ARROW_ASSIGN_OR_RAISE(auto manifests, plan::ListManifests(snapshots, {choice.appends.has_value()},
                                                            execution, stop));
  ARROW_ASSIGN_OR_RAISE(manifests, ProbeList(std::move(manifests), request, probes, conditions));
  ARROW_ASSIGN_OR_RAISE(const std::vector<Verdicts> verdicts,
                        ProbeEntries(manifests, request, probes, execution, stop));
  for (size_t i = 0; i < probes.size(); ++i) {
    Condition& condition = conditions[i];
    condition.files_pruned_by_partition = verdicts[i].by_partition;
    condition.files_pruned_by_bounds = verdicts[i].by_bounds;
    if (condition.manifests_pruned + verdicts[i].by_partition + verdicts[i].by_bounds == 0) {
      condition.reasons = ReasonsOf(probes[i].test, verdicts[i], context);
    }
  }
  return conditions;
}

}  // namespace calve::inspect
