#include "changes/delete_reach.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "plan/delete_index.h"
#include "plan/pruning.h"

namespace calve::changes {
namespace {

// All that decides which rows a delete file takes.
std::string IdentityOf(const format::ContentFile& file) {
  return fmt::format("{} {} {} {}", file.sequence_number.value_or(0),
                     file.content_offset.value_or(0), file.path, plan::PartitionKey(file));
}

bool MayHold(const expr::Bounds& bounds, const format::Type& type, const format::Literal& value) {
  if (value.is_null()) return bounds.may_have_null;
  if (value.is_nan()) return bounds.may_have_nan;
  if (!bounds.may_have_value) return false;
  // Writers disagree on the order of uuids.
  if (type.id == format::TypeId::kUuid || !expr::AreUsableLimits(bounds.lower, bounds.upper)) {
    return true;
  }
  return bounds.lower.Compare(value) <= 0 && value.Compare(bounds.upper) <= 0;
}

}  // namespace

DeleteReach::DeleteReach(const std::vector<format::ContentFilePtr>& from,
                         const std::vector<format::ContentFilePtr>& to,
                         task::ScanContextPtr context)
    : context_(std::move(context)) {
  for (const auto& [some, others] : {std::pair(&from, &to), std::pair(&to, &from)}) {
    std::unordered_set<std::string> known;
    for (const format::ContentFilePtr& file : *others) known.insert(IdentityOf(*file));
    for (const format::ContentFilePtr& file : *some) {
      if (!known.contains(IdentityOf(*file))) Add(file);
    }
  }
}

void DeleteReach::Add(const format::ContentFilePtr& deletes) {
  if (!context_->prune || context_->specs.at(deletes->spec_id)->is_unpartitioned())
    is_global_ = true;
  if (plan::NamesItsDataFile(*deletes)) strays_.insert(deletes);
  partitions_[deletes->spec_id].try_emplace(plan::PartitionKey(*deletes), deletes->partition);
}

void DeleteReach::Meet(const task::DeleteList& deletes) {
  if (strays_.empty()) return;
  met_.VisitOpen(deletes, [&](const format::ContentFilePtr& file) {
    strays_.erase(file);
    return true;
  });
}

bool DeleteReach::MayTouch(const format::ManifestFile& manifest) const {
  if (partitions_.empty()) return false;
  if (is_global_ || !manifest.spec_id) return true;
  const auto touched = partitions_.find(*manifest.spec_id);
  if (touched == partitions_.end()) return false;
  const format::PartitionSpec& spec = *context_->specs.at(touched->first);
  if (manifest.partitions.size() != spec.fields.size()) return true;
  const std::vector<expr::Bounds> bounds = plan::SummaryBounds(manifest, spec);
  return std::ranges::any_of(std::views::values(touched->second), [&](const auto& partition) {
    for (size_t i = 0; i < std::min(bounds.size(), partition.size()); ++i) {
      if (!MayHold(bounds[i], *spec.fields[i].type, partition[i])) return false;
    }
    return true;
  });
}

}  // namespace calve::changes
