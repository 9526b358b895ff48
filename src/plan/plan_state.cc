#include "plan/plan_state.h"

#include <algorithm>

#include "format/metadata_columns.h"

namespace calve::plan {

PlanState::PlanState(ManifestPlanRequest request, stream::Execution execution)
    : request(std::move(request)),
      execution(std::move(execution)),
      pruner(this->request.filter, this->request.context) {
  std::vector<int32_t>& kept = this->request.metrics_to_keep;
  const task::ScanContext& context = *this->request.context;
  checks_counts = context.trust_record_counts && (context.projection.empty() || !kept.empty());
  kept = format::DistinctIds(WithTrustedMetrics(std::move(kept), context));
  if (this->request.appends) std::ranges::sort(*this->request.appends);
}

std::optional<int32_t> OnlyDataSpec(const std::vector<format::ManifestFile>& manifests) {
  std::optional<int32_t> only;
  for (const format::ManifestFile& manifest : manifests) {
    if (manifest.holds_deletes) continue;
    if (!manifest.spec_id || (only && only != manifest.spec_id)) return std::nullopt;
    only = manifest.spec_id;
  }
  return only;
}

void LoadMetricsForMatching(ManifestReader& reader) {
  if (reader.file().content == format::Content::kPositionDeletes) {
    return reader.LoadMetrics({&format::kDeletePathColumnId, 1});
  }
  reader.LoadMetrics(format::DistinctIds(reader.file().equality_ids));
}

}  // namespace calve::plan
