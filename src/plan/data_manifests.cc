#include <algorithm>

#include "plan/plan_state.h"
#include "plan/whole_file_unit.h"

namespace calve::plan {
namespace {

using task::ScanTask;

constexpr size_t kMaxTasksPerItem = 1000;
// Tasks that each hold thousands of deletes or metrics reach this first.
constexpr int64_t kMaxBytesPerItem = 4 << 20;
// Bounds the time of a step, and so the wait for a cancellation.
constexpr int64_t kMaxEntriesPerStep = 16384;

struct Tally {
  int64_t files = 0;
  int64_t rows = 0;
  int64_t bytes = 0;

  void Add(const format::ContentFile& file) {
    ++files;
    AddRecorded(rows, file.record_count);
    AddRecorded(bytes, file.file_size);
  }
};

class DataManifestUnit final : public WholeFileUnit {
 public:
  DataManifestUnit(PlanState& plan, const format::ManifestFile& manifest,
                   std::shared_ptr<stream::SharedWork> index_deletes)
      : WholeFileUnit(manifest.path, manifest.length, plan.execution, std::move(index_deletes)),
        plan_(plan),
        manifest_(manifest) {}

 private:
  Result<stream::Step> Open(std::string_view file) override {
    ARROW_ASSIGN_OR_RAISE(
        reader_,
        ManifestReader::Open(file, manifest_, plan_.request.context->specs, plan_.programs));
    pruner_ = std::make_unique<EntryPruner>(plan_.pruner, *reader_);
    execution().recorder->Add(&Metrics::manifests_read);
    return stream::Ready{};
  }

  Result<stream::Step> Continue() override {
    if (at_end_) return stream::Done{};
    std::vector<ScanTask> tasks;
    int64_t bytes = 0;
    Tally considered;
    Tally planned;
    while (tasks.size() < kMaxTasksPerItem && bytes < kMaxBytesPerItem &&
           considered.files < kMaxEntriesPerStep) {
      ARROW_ASSIGN_OR_RAISE(const bool more, NextInRange());
      at_end_ = !more;
      if (at_end_) break;
      considered.Add(reader_->file());
      ARROW_ASSIGN_OR_RAISE(const bool might_match, pruner_->MightMatch());
      if (!might_match) continue;
      ARROW_ASSIGN_OR_RAISE(expr::ExprPtr residual, pruner_->Residual());
      if (residual->op == expr::Op::kFalse && plan_.request.context->prune) continue;
      ARROW_ASSIGN_OR_RAISE(ScanTask task, MakeTask(std::move(residual)));
      planned.Add(*task.file);
      bytes += FootprintOf(*task.file) + static_cast<int64_t>(sizeof(task)) + task.deletes.bytes();
      tasks.push_back(std::move(task));
    }
    Record(considered, planned);
    if (tasks.empty()) return stream::Ready{};
    return stream::Item{std::make_shared<std::vector<ScanTask>>(std::move(tasks)), 0, bytes};
  }

  Result<bool> NextInRange() {
    const std::optional<std::vector<int64_t>>& appends = plan_.request.appends;
    while (true) {
      ARROW_ASSIGN_OR_RAISE(const bool more, reader_->Next());
      if (!more || !appends) return more;
      if (!reader_->IsAdded()) continue;
      const std::optional<int64_t> snapshot_id = reader_->SnapshotId();
      if (!snapshot_id) return Status::Invalid("an entry does not tell which snapshot added it");
      if (std::ranges::binary_search(*appends, *snapshot_id)) return true;
    }
  }

  Result<ScanTask> MakeTask(expr::ExprPtr residual) {
    ARROW_RETURN_NOT_OK(reader_->LoadRest());
    ARROW_RETURN_NOT_OK(CheckNotEncrypted(reader_->file()));
    ScanTask task{.context = plan_.request.context,
                  .length = reader_->file().file_size,
                  .residual = std::move(residual)};
    if (plan_.deletes) {
      reader_->LoadMetrics(plan_.deletes->key_ids());
      ARROW_ASSIGN_OR_RAISE(task.deletes, plan_.deletes->Match(reader_->file()));
    }
    reader_->LoadMetrics(plan_.request.metrics_to_keep);
    task.file = std::make_shared<const format::ContentFile>(reader_->Copy());
    return task;
  }

  void Record(const Tally& considered, const Tally& planned) const {
    execution().recorder->Update([&](Metrics& metrics) {
      metrics.files_considered += considered.files;
      AddRecorded(metrics.rows_considered, considered.rows);
      AddRecorded(metrics.bytes_considered, considered.bytes);
      metrics.files_planned += planned.files;
      AddRecorded(metrics.rows_planned, planned.rows);
      AddRecorded(metrics.bytes_planned, planned.bytes);
    });
  }

  PlanState& plan_;
  const format::ManifestFile& manifest_;
  std::unique_ptr<ManifestReader> reader_;
  std::unique_ptr<EntryPruner> pruner_;
  bool at_end_ = false;
};

}  // namespace

stream::UnitPtr MakeDataManifestUnit(PlanState& plan, const format::ManifestFile& manifest,
                                     std::shared_ptr<stream::SharedWork> index_deletes) {
  return std::make_unique<DataManifestUnit>(plan, manifest, std::move(index_deletes));
}

}  // namespace calve::plan
