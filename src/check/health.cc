#include "check/health.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/amount_text.h"
#include "base/text.h"
#include "plan/delete_index.h"

namespace calve::check {
namespace {

// The defaults of Iceberg's table properties.
constexpr int64_t kTargetFileSize = 512 << 20;
constexpr int64_t kTargetManifestSize = 8 << 20;
constexpr int64_t kManifestsToMerge = 100;
// Iceberg's compaction leaves fewer files than this alone, and those above 3/4 of the target.
constexpr int64_t kFilesToCompact = 5;
constexpr double kHealthyLiveShare = 0.9;

// How many files of the target size would hold these bytes.
int64_t FilesNeeded(int64_t bytes, int64_t target) {
  return std::max<int64_t>(bytes - 1, 0) / target + 1;
}

}  // namespace

void Health::Amount::Add(int64_t size) {
  ++files;
  format::AddRecorded(bytes, size);
}

Health::Health(const Subject& subject, Report& report)
    : subject_(subject),
      report_(report),
      target_size_(Setting("write.target-file-size-bytes", kTargetFileSize)) {}

int64_t Health::Setting(std::string_view key, int64_t otherwise) const {
  const Properties& properties = subject_.request.table->properties;
  const auto found = properties.find(key);
  if (found == properties.end()) return otherwise;
  const int64_t number = ParseNumber<int64_t>(found->second).value_or(0);
  return number > 0 ? number : otherwise;
}

void Health::Add(const Examined& examined) {
  const format::ContentFile& file = *examined.listed.file;
  const int64_t size = examined.outcome.size.value_or(file.file_size);
  data_.Add(size);
  if (IsSound(file, examined.outcome, subject_.context()) && size < target_size_ / 4 * 3) {
    SmallFiles& small = small_files_[plan::PartitionKey(file)];
    small.amount.Add(size);
    if (small.amount.files == kFilesToCompact) small.partition = report_.PartitionOf(file);
  }
  if (!examined.live_rows) {
    counted_all_ = false;
    return;
  }
  const int64_t rows = examined.outcome.rows.value_or(0);
  format::AddRecorded(rows_, rows);
  format::AddRecorded(live_rows_, *examined.live_rows);
  if (rows == 0 || examined.live_rows > 0) return;
  Finding finding = report_.About(file);
  finding.severity = Severity::kAdvice;
  finding.kind = "wholly_deleted";
  finding.recorded = rows;
  finding.actual = 0;
  finding.files = 1;
  finding.bytes = size;
  finding.message = fmt::format("it holds {}, and none is live", Counted(rows, "row"));
  finding.remedy = "Compact the file (rewrite_data_files), which drops it from the table.";
  report_.findings().Add(std::move(finding));
}

void Health::Finish(const Listing& listing, DeleteFiles& deletes) {
  const Coverage& coverage = listing.coverage();
  if (coverage.has_all_data) {
    // A file that is listed again may be so with another sequence number.
    if (!coverage.has_repeats) AdviseOnDeletes(deletes);
    AdviseOnSmallFiles();
  }
  AdviseOnManifests(listing.manifests());
  if (coverage.has_all_data && coverage.has_all_deletes && !coverage.has_repeats && counted_all_) {
    TellLiveRows();
  }
  GiveVerdict(listing, std::ssize(deletes.all()));
}

void Health::AdviseOnDeletes(DeleteFiles& deletes) {
  for (const DeleteFile& one : deletes.all()) {
    const std::optional<Outcome> outcome = one.outcome();
    const format::ContentFile& file = *one.file;
    if (one.matched || one.in_doubt || !outcome || !IsSound(file, *outcome, subject_.context())) {
      continue;
    }
    Finding finding = report_.About(file);
    finding.severity = Severity::kAdvice;
    finding.kind = one.applies ? "idle_deletes" : "dangling_deletes";
    finding.recorded = outcome->rows;
    finding.actual = 0;
    finding.files = 1;
    finding.bytes = file.is_deletion_vector() ? file.content_size : outcome->size;
    finding.message =
        fmt::format("it holds {}{}, and {}", Counted(outcome->rows.value_or(0), "delete"),
                    file.referenced_data_file ? " for " + *file.referenced_data_file : "",
                    one.applies ? "matches no row of the files that it applies to"
                                : "applies to no live data file");
    finding.remedy =
        one.applies
            ? "If rows were meant to go, see how the writer spelled their keys or paths. Else "
              "compact the partition (rewrite_data_files with remove-dangling-deletes): scans load "
              "it in vain."
            : "Drop it from the table (rewrite_position_delete_files, or rewrite_data_files with "
              "remove-dangling-deletes).";
    report_.findings().Add(std::move(finding));
  }
}

void Health::AdviseOnSmallFiles() {
  for (const auto& [key, small] : small_files_) {
    const auto [files, bytes] = small.amount;
    const int64_t needed = FilesNeeded(bytes, target_size_);
    if (files < kFilesToCompact || needed > files / 2) continue;
    report_.findings().Add(
        {.severity = Severity::kAdvice,
         .kind = "small_files",
         .partition = small.partition,
         .files = files,
         .bytes = bytes,
         .message = fmt::format("{} average {}; at the target size of {} they would be {}",
                                Counted(files, "small file"), SizeText(bytes / files),
                                SizeText(target_size_), Grouped(needed)),
         .remedy = "Compact them (rewrite_data_files, or OPTIMIZE)."});
  }
}

// A manifest holds one spec, and either data or deletes.
void Health::AdviseOnManifests(const std::vector<format::ManifestFile>& manifests) {
  std::map<std::pair<std::optional<int32_t>, bool>, int64_t> bytes_by_group;
  Amount all;
  for (const format::ManifestFile& manifest : manifests) {
    const int64_t length = manifest.length.value_or(0);
    all.Add(length);
    format::AddRecorded(bytes_by_group[{manifest.spec_id, manifest.holds_deletes}], length);
  }
  const int64_t target = Setting("commit.manifest.target-size-bytes", kTargetManifestSize);
  int64_t needed = 0;
  for (const auto& [group, bytes] : bytes_by_group) {
    format::AddRecorded(needed, FilesNeeded(bytes, target));
  }
  if (all.files < Setting("commit.manifest.min-count-to-merge", kManifestsToMerge) ||
      needed > all.files / 2) {
    return;
  }
  report_.findings().Add(
      {.severity = Severity::kAdvice,
       .kind = "many_manifests",
       .files = all.files,
       .bytes = all.bytes,
       .message = fmt::format("each scan is planned from {}; at the target size of {} they would "
                              "be {}",
                              Counted(all.files, "manifest"), SizeText(target), Grouped(needed)),
       .remedy = "Merge them (rewrite_manifests), and set commit.manifest-merge.enabled=true."});
}

void Health::TellLiveRows() {
  if (rows_ == 0) return;
  const double share = static_cast<double>(live_rows_) / static_cast<double>(rows_);
  const bool is_low = share < kHealthyLiveShare;
  // Rounded down, so that 100% means every row.
  const double percent =
      std::floor(static_cast<double>(live_rows_) * 1000 / static_cast<double>(rows_)) / 10;
  report_.findings().Add(
      {.severity = is_low ? Severity::kAdvice : Severity::kInfo,
       .kind = "live_rows",
       .recorded = rows_,
       .actual = live_rows_,
       .message = fmt::format("{} of {} live ({:.1f}%)", Grouped(live_rows_),
                              Counted(rows_, "stored row"), percent),
       .remedy = is_low ? "Compact the files that have deletes (rewrite_data_files with "
                          "delete-file-threshold=1): scans read the deleted rows only to drop them."
                        : ""});
}

void Health::GiveVerdict(const Listing& listing, int64_t delete_files) {
  Findings& findings = report_.findings();
  Finding verdict{.severity = Severity::kInfo,
                  .kind = "healthy",
                  .files = data_.files,
                  .bytes = data_.bytes,
                  .message = "the table is whole and healthy"};
  if (findings.faults() > 0) {
    verdict.kind = "damaged";
    verdict.message = "the table is damaged, with " + Counted(findings.faults(), "fault");
  } else if (findings.advice() > 0) {
    verdict.kind = "whole";
    verdict.message =
        fmt::format("the table is whole, with {} of advice", Counted(findings.advice(), "piece"));
  }
  if (const format::Snapshot* snapshot = subject_.request.choice.snapshot) {
    verdict.message +=
        fmt::format("; checked {} and {} of snapshot {}, {}", Counted(data_.files, "data file"),
                    Counted(delete_files, "delete file"), snapshot->id,
                    subject_.request.elsewhere
                        ? "but no manifest, as the catalog plans its scans"
                        : "from " + Counted(std::ssize(listing.manifests()), "manifest"));
  } else {
    verdict.message += "; it has no snapshot yet";
  }
  findings.Add(std::move(verdict));
}

}  // namespace calve::check
