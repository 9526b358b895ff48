#include "plan/trusted_metrics.h"

#include <unordered_set>

#include "format/metadata_columns.h"

namespace calve::plan {
namespace {

void AddMappedIds(const format::NameMapping& mapping, std::unordered_set<int32_t>& ids) {
  for (const format::MappedField& field : mapping) {
    if (!field.field_id || field.names.empty()) continue;
    ids.insert(*field.field_id);
    AddMappedIds(field.fields, ids);
  }
}

}  // namespace

std::vector<int32_t> WithTrustedMetrics(std::vector<int32_t> field_ids,
                                        const task::ScanContext& context) {
  std::erase_if(field_ids, format::IsMetadataColumn);
  if (!context.name_mapping || field_ids.empty()) return field_ids;
  std::unordered_set<int32_t> mapped;
  AddMappedIds(*context.name_mapping, mapped);
  std::erase_if(field_ids, [&](int32_t id) { return !mapped.contains(id); });
  return field_ids;
}

}  // namespace calve::plan
