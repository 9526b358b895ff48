#include <utility>

#include "plan/planner.h"
#include "plan/snapshot_totals.h"

namespace calve::plan {
namespace {

// The entries of fewer files cost one round trip, and each bears out its own count.
constexpr int64_t kFewestFilesLeftUnread = 100;

// Whether the list's counts are plausible, and are those of the snapshot's summary.
bool ListSettlesCount(const format::Snapshot& snapshot, Listed manifests) {
  format::FilesAndRows total;
  for (const format::ManifestFile& manifest : manifests) {
    const std::optional<format::FilesAndRows> live = manifest.Live();
    if (!live || manifest.added_rows < manifest.added_files ||
        manifest.existing_rows < manifest.existing_files || (live->files == 0 && live->rows > 0) ||
        (manifest.holds_deletes && live->files > 0)) {
      return false;
    }
    format::AddRecorded(total.files, live->files);
    format::AddRecorded(total.rows, live->rows);
  }
  return total.files >= kFewestFilesLeftUnread && total.rows < INT64_MAX &&
         SummaryTotal(snapshot, "total-records") == total.rows &&
         SummaryTotal(snapshot, "total-data-files").value_or(total.files) == total.files &&
         SummaryTotal(snapshot, "total-delete-files").value_or(0) == 0;
}

class ListedCounts final : public task::TaskSource {
 public:
  ListedCounts(PlanRequest request, stream::Execution execution)
      : request_(std::move(request)), execution_(std::move(execution)) {}

  Result<std::vector<task::ScanTask>> Next() override {
    if (files_) return files_->Next();
    if (std::exchange(has_listed_, true)) return std::vector<task::ScanTask>();
    ManifestPlanRequest rest = WithoutTable(request_);
    ARROW_ASSIGN_OR_RAISE(rest.manifests, ChooseManifests(request_, execution_, stop_.get_token()));
    if (ListSettlesCount(*request_.choice.snapshot, rest.manifests)) return AsTasks(rest.manifests);
    files_ = PlanManifests(std::move(rest), execution_);
    on_stop_.emplace(stop_.get_token(), [this] { files_->Cancel(); });
    return files_->Next();
  }

  void Cancel() override { stop_.request_stop(); }

 private:
  std::vector<task::ScanTask> AsTasks(Listed manifests) const {
    std::vector<task::ScanTask> tasks;
    for (const format::ManifestFile& manifest : manifests) {
      const format::FilesAndRows live = manifest.Live().value_or(format::FilesAndRows{});
      if (live.files == 0) continue;
      tasks.push_back({.context = request_.context,
                       .file = std::make_shared<const format::ContentFile>(
                           format::ContentFile{.path = manifest.path, .record_count = live.rows}),
                       .residual = expr::True()});
    }
    execution_.recorder->Update([](Metrics& metrics) { metrics.planning_finished = true; });
    return tasks;
  }

  const PlanRequest request_;
  const stream::Execution execution_;
  bool has_listed_ = false;
  std::unique_ptr<task::TaskSource> files_;
  std::stop_source stop_;
  std::optional<std::stop_callback<std::function<void()>>> on_stop_;
};

}  // namespace

std::unique_ptr<task::TaskSource> PlanToRead(PlanRequest request, stream::Execution execution) {
  const task::ScanContext& context = *request.context;
  if (!context.projection.empty() || !context.prune || !context.trust_record_counts ||
      request.filter->op != expr::Op::kTrue || request.choice.snapshot == nullptr ||
      request.choice.appends || request.elsewhere) {
    return PlanTasks(std::move(request), std::move(execution));
  }
  return std::make_unique<ListedCounts>(std::move(request), std::move(execution));
}

}  // namespace calve::plan
