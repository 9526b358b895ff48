#include <algorithm>
#include <iterator>

#include "plan/plan_state.h"

namespace calve::plan {
namespace {

using task::ScanTask;

constexpr size_t kMaxTasksPerItem = 1000;
// Tasks that each hold thousands of deletes or metrics reach this first.
constexpr int64_t kMaxBytesPerItem = 4 << 20;

struct Tally {
  int64_t files = 0;
  int64_t rows = 0;
  int64_t bytes = 0;

  void Add(const format::ContentFile& file) {
    ++files;
    format::AddRecorded(rows, file.record_count);
    format::AddRecorded(bytes, file.file_size);
  }
};

// In the task itself, so that it reaches whichever process counts the rows.
void ForgetCount(ScanTask& task) {
  auto file = std::make_shared<format::ContentFile>(*task.file);
  file->record_count = -1;
  task.file = std::move(file);
}

class DataManifestUnit final : public ManifestUnit {
 public:
  DataManifestUnit(PlanState& plan, const format::ManifestFile& manifest,
                   std::shared_ptr<stream::SharedWork> index_deletes)
      : ManifestUnit(plan.SourceOf(manifest), plan.execution, std::move(index_deletes)),
        plan_(plan) {}

 private:
  Result<bool> Visit(ManifestReader& reader) override {
    ARROW_ASSIGN_OR_RAISE(const bool is_in_range, IsInRange(reader));
    if (!is_in_range) return false;
    considered_.Add(reader.file());
    if (!pruner_) pruner_.emplace(plan_.pruner, reader);
    ARROW_ASSIGN_OR_RAISE(const bool might_match, pruner_->MightMatch());
    if (!might_match) return false;
    ARROW_ASSIGN_OR_RAISE(const expr::ExprPtr* residual, pruner_->Residual());
    const expr::Op verdict = pruner_->VerdictOfMetrics(*residual);
    if (verdict == expr::Op::kFalse && plan_.request.context->prune) return false;
    ARROW_RETURN_NOT_OK(AddTask(reader, *residual, verdict == expr::Op::kTrue));
    return !plan_.checks_counts &&
           (tasks_.size() >= kMaxTasksPerItem || bytes_ >= kMaxBytesPerItem);
  }

  std::optional<stream::Item> TakeItem(const ManifestReader* ended) override {
    Record();
    // Only the whole manifest tells whether its counts can be believed.
    if (tasks_.empty() || (plan_.checks_counts && ended == nullptr)) return std::nullopt;
    if (plan_.checks_counts && ended->ContradictsItsList()) {
      for (ScanTask& task : tasks_) ForgetCount(task);
    }
    return stream::Item{std::make_shared<std::vector<ScanTask>>(std::exchange(tasks_, {})), 0,
                        std::exchange(bytes_, 0)};
  }

  Result<bool> IsInRange(const ManifestReader& reader) const {
    const std::optional<std::vector<int64_t>>& appends = plan_.request.appends;
    if (!appends) return true;
    if (!reader.IsAdded()) return false;
    const std::optional<int64_t> snapshot_id = reader.SnapshotId();
    if (!snapshot_id) return Status::Invalid("an entry does not tell which snapshot added it");
    return std::ranges::binary_search(*appends, *snapshot_id);
  }

  Status AddTask(ManifestReader& reader, expr::ExprPtr residual, bool is_proved) {
    ARROW_RETURN_NOT_OK(reader.LoadRest());
    ScanTask task{.context = plan_.request.context,
                  .length = reader.file().file_size,
                  .residual = std::move(residual),
                  .metrics_prove_residual = is_proved};
    if (plan_.deletes) {
      reader.LoadMetrics(plan_.deletes->key_ids());
      ARROW_ASSIGN_OR_RAISE(task.deletes, plan_.deletes->Match(reader.file()));
    }
    const bool has_keys = !task.deletes.OfKind(format::Content::kEqualityDeletes).empty();
    reader.LoadMetrics(has_keys ? MetricsWithKeys() : plan_.request.metrics_to_keep);
    task.file = std::make_shared<const format::ContentFile>(reader.Copy());
    planned_.Add(*task.file);
    if (plan_.checks_counts && reader.ContradictsItsCount(*task.context->schema)) ForgetCount(task);
    bytes_ += FootprintOf(*task.file) + static_cast<int64_t>(sizeof(task)) + task.deletes.bytes();
    tasks_.push_back(std::move(task));
    return Status::OK();
  }

  // A reader holds only those keys of deletes that are within the data's bounds.
  const std::vector<int32_t>& MetricsWithKeys() {
    if (with_keys_.empty()) {
      std::ranges::set_union(plan_.request.metrics_to_keep, plan_.deletes->key_ids(),
                             std::back_inserter(with_keys_));
    }
    return with_keys_;
  }

  void Record() {
    execution().recorder->Update([&](Metrics& metrics) {
      metrics.files_considered += considered_.files;
      format::AddRecorded(metrics.rows_considered, considered_.rows);
      format::AddRecorded(metrics.bytes_considered, considered_.bytes);
      metrics.files_planned += planned_.files;
      format::AddRecorded(metrics.rows_planned, planned_.rows);
      format::AddRecorded(metrics.bytes_planned, planned_.bytes);
    });
    considered_ = planned_ = {};
  }

  PlanState& plan_;
  std::optional<EntryPruner> pruner_;
  std::vector<int32_t> with_keys_;
  std::vector<ScanTask> tasks_;
  int64_t bytes_ = 0;
  Tally considered_;
  Tally planned_;
};

}  // namespace

stream::UnitPtr MakeDataManifestUnit(PlanState& plan, const format::ManifestFile& manifest,
                                     std::shared_ptr<stream::SharedWork> index_deletes) {
  return std::make_unique<DataManifestUnit>(plan, manifest, std::move(index_deletes));
}

}  // namespace calve::plan
