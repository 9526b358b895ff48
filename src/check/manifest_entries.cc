#include "check/manifest_entries.h"

#include <fmt/format.h>

#include "base/amount_text.h"
#include "plan/manifest_list.h"
#include "plan/plan_state.h"
#include "plan/snapshot_totals.h"

namespace calve::check {

using format::ManifestFile;

Result<bool> ReadManifestList(const Subject& subject, Report& report,
                              std::vector<ManifestFile>& manifests) {
  const format::Snapshot& snapshot = *subject.request.choice.snapshot;
  Outcome outcome;
  std::vector<stream::UnitPtr> units;
  ARROW_ASSIGN_OR_RAISE(auto list, plan::MakeListUnit(snapshot, subject.execution, subject.stop));
  units.push_back(std::make_unique<Attempt>(std::move(list), [&](Outcome ended) {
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

void Totals::Add(const format::ContentFile& file) {
  const bool is_data = file.content == format::Content::kData;
  ++(is_data ? data_files_ : delete_files_);
  int64_t& deletes =
      file.content == format::Content::kEqualityDeletes ? equality_deletes_ : position_deletes_;
  format::AddRecorded(is_data ? records_ : deletes, file.record_count);
}

// The total of sizes is left out: writers disagree on the size of a deletion vector.
bool Totals::Compare(const Subject& subject, Findings& findings) const {
  const format::Snapshot& snapshot = *subject.request.choice.snapshot;
  // DuckDB 1.5.3 counts delete files and their rows as data.
  const bool has_deletes_as_data =
      delete_files_ > 0 &&
      plan::SummaryTotal(snapshot, "total-data-files") == data_files_ + delete_files_;
  bool has_all = true;
  for (const auto& [key, actual] : {std::pair{"total-data-files", data_files_},
                                    {"total-records", records_},
                                    {"total-delete-files", delete_files_},
                                    {"total-position-deletes", position_deletes_},
                                    {"total-equality-deletes", equality_deletes_}}) {
    const int64_t recorded = plan::SummaryTotal(snapshot, key).value_or(actual);
    if (recorded == actual) continue;
    const bool may_be_lost =
        recorded > actual && !has_deletes_as_data && subject.context().trust_record_counts;
    has_all = has_all && !may_be_lost;
    findings.Add(
        {.severity = may_be_lost ? Severity::kFault : Severity::kAdvice,
         .kind = "wrong_total",
         .recorded = recorded,
         .actual = actual,
         .message = fmt::format("the summary of snapshot {} has {} = {}, but its manifests hold {}",
                                snapshot.id, key, Grouped(recorded), Grouped(actual)),
         .remedy = may_be_lost
                       ? "Check earlier snapshots to find the commit that lost entries, and roll "
                         "back to before it. If only the summary is wrong, set "
                         "read.record-counts=footer."
                       : "No row is lost, but do not count by the summary, and report it to the "
                         "makers of the table's writer."});
  }
  return has_all;
}

}  // namespace calve::check
