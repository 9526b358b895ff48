#include "check/manifest_entries.h"

#include "plan/manifest_list.h"
#include "plan/plan_state.h"

namespace calve::check {

using format::ManifestFile;

Result<bool> ReadManifestList(const Subject& subject, Report& report,
                              std::vector<ManifestFile>& manifests) {
  const format::Snapshot& snapshot = *subject.request.choice.snapshot;
  Outcome outcome;
  std::vector<stream::UnitPtr> units;
  units.push_back(std::make_unique<Attempt>(plan::MakeListUnit(snapshot, subject.execution),
                                            [&](Outcome ended) {
                                              outcome = std::move(ended);
                                              return std::shared_ptr<void>();
                                            }));
  plan::ManifestStream<std::vector<ManifestFile>> stream(std::move(units), subject.execution,
                                                         {.stop = subject.stop});
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const auto listed, stream.Next());
    if (!listed) break;
    manifests = std::move(*listed);
  }
  ARROW_RETURN_NOT_OK(report.AddList(snapshot.manifest_list, outcome));
  if (!outcome.failure.ok()) return false;
  const Status whole = plan::CheckList(snapshot, manifests, subject.request.TotalsOf(),
                                       subject.execution, subject.stop);
  if (whole.IsCancelled()) return whole;
  if (!whole.ok()) report.AddCutList(snapshot.manifest_list, whole);
  return whole.ok();
}

ManifestEntries::ManifestEntries(const Subject& subject, Report& report,
                                 const std::vector<ManifestFile>& manifests, bool of_deletes)
    : report_(report) {
  for (const ManifestFile& manifest : manifests) {
    if (manifest.holds_deletes == of_deletes) manifests_.emplace_back(&manifest, Outcome{});
  }
  const auto load_metrics = [of_deletes](plan::ManifestReader& reader) {
    of_deletes ? plan::LoadMetricsForMatching(reader) : reader.LoadAllMetrics();
  };
  std::vector<stream::UnitPtr> units;
  units.reserve(manifests_.size());
  for (auto& [manifest, outcome] : manifests_) {
    units.push_back(std::make_unique<Attempt>(
        plan::MakeEntriesUnit({*manifest, subject.context().specs, programs_}, subject.execution,
                              load_metrics),
        [this, &into = outcome](Outcome ended) {
          into = std::move(ended);
          return end_of_manifest_;
        }));
  }
  stream_ = std::make_unique<plan::ManifestStream<plan::Entries>>(
      std::move(units), subject.execution,
      plan::ManifestStreamOptions{.threads = subject.request.threads, .stop = subject.stop});
}

Result<std::optional<plan::Entry>> ManifestEntries::Next() {
  while (part_ && next_ == part_->entries.size()) {
    ARROW_ASSIGN_OR_RAISE(part_, stream_->Next());
    next_ = 0;
    if (!part_) break;
    const auto& [manifest, outcome] = manifests_[current_];
    if (part_->unlisted_rows) report_.AddUnlistedRows(*manifest, *part_->unlisted_rows);
    if (part_ != end_of_manifest_) continue;
    ++current_;
    is_whole_ = is_whole_ && outcome.failure.ok();
    ARROW_RETURN_NOT_OK(report_.AddManifest(*manifest, outcome));
  }
  if (!part_) return std::nullopt;
  return std::move(part_->entries[next_++]);
}

}  // namespace calve::check
