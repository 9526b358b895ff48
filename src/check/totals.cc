#include "check/totals.h"

#include <fmt/format.h>

#include "base/amount_text.h"
#include "plan/snapshot_totals.h"

namespace calve::check {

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
