#include "plan/pruning.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "format/metadata_columns.h"
#include "plan/file_facts.h"

namespace calve::plan {
namespace {

using expr::Bounds;
using expr::ExprPtr;
using expr::Op;

constexpr size_t kMaxCachedResiduals = 4096;
// Each costs a walk of the filter, and then one of every entry's bounds.
constexpr size_t kMaxFieldsTriedAsRanges = 32;

const expr::Term* FindTerm(const expr::Expr& filter, int32_t field_id) {
  for (const ExprPtr& child : filter.children) {
    if (const expr::Term* term = FindTerm(*child, field_id)) return term;
  }
  return filter.term.type && filter.term.field_id == field_id ? &filter.term : nullptr;
}

void AddMappedIds(const format::NameMapping& mapping, std::unordered_set<int32_t>& ids) {
  for (const format::MappedField& field : mapping) {
    if (!field.field_id || field.names.empty()) continue;
    ids.insert(*field.field_id);
    AddMappedIds(field.fields, ids);
  }
}

Bounds BoundsOf(const format::PartitionSummary& summary, const format::PartitionField& field) {
  const format::Type& type = *field.type;
  if (field.transform.kind == format::Transform::Kind::kUnknown ||
      type.id == format::TypeId::kUnknown) {
    return {};
  }
  Bounds bounds{.may_have_null = summary.contains_null.value_or(true),
                .may_have_nan = type.is_floating() && summary.contains_nan.value_or(true)};
  if (!summary.lower_bound && !summary.upper_bound) {
    // With no null, no NaN and no value either, the writer cannot have looked.
    if (summary.contains_null != true && summary.contains_nan != true) return {};
    bounds.may_have_value = false;
  }
  expr::Limits limits = expr::RecordedLimits(type, summary.lower_bound, summary.upper_bound);
  bounds.lower = std::move(limits.lower);
  bounds.upper = std::move(limits.upper);
  return bounds;
}

ExprPtr SimplifyByPartition(const ExprPtr& filter, const format::PartitionSpec& spec,
                            const std::function<Bounds(size_t)>& bounds_at) {
  return expr::Simplify(filter, [&](const expr::Term& term) {
    return IsPartitionColumn(term.field_id) ? PartitionColumnBounds(term, spec, bounds_at)
                                            : Bounds{};
  });
}

}  // namespace

std::vector<Bounds> SummaryBounds(const format::ManifestFile& manifest,
                                  const format::PartitionSpec& spec) {
  std::vector<Bounds> summaries;
  summaries.reserve(spec.fields.size());
  for (size_t i = 0; i < spec.fields.size(); ++i) {
    summaries.push_back(BoundsOf(manifest.partitions[i], spec.fields[i]));
  }
  return summaries;
}

std::vector<int32_t> WithTrustedMetrics(std::vector<int32_t> field_ids,
                                        const task::ScanContext& context) {
  std::erase_if(field_ids, format::IsMetadataColumn);
  if (!context.name_mapping || field_ids.empty()) return field_ids;
  std::unordered_set<int32_t> mapped;
  AddMappedIds(*context.name_mapping, mapped);
  std::erase_if(field_ids, [&](int32_t id) { return !mapped.contains(id); });
  return field_ids;
}

Pruner::Pruner(ExprPtr filter, task::ScanContextPtr context)
    : filter_(std::move(filter)), context_(std::move(context)) {
  if (!context_->prune || filter_->is_constant()) return;
  const std::vector<int32_t> tested = expr::FieldIds(*filter_);
  tests_partition_ = std::ranges::any_of(tested, IsPartitionColumn);
  tests_path_ = std::ranges::binary_search(tested, format::kFileColumnId);
  field_ids_ = WithTrustedMetrics(tested, *context_);
  for (const int32_t id : field_ids_ | std::views::take(kMaxFieldsTriedAsRanges)) {
    const format::Type& type = *FindTerm(*filter_, id)->type;
    if (!HasAgreedOrder(type)) continue;
    ValueRange passing = ValueRange::Passing(*filter_, id);
    if (!passing.is_open()) limited_.push_back({id, &type, std::move(passing)});
  }
  for (const auto& [id, spec] : context_->specs) {
    if (!spec->is_unpartitioned()) by_spec_.try_emplace(id, filter_, *spec);
  }
}

Result<bool> Pruner::MightMatch(const format::ManifestFile& manifest) const {
  if (!context_->prune) return true;
  if (filter_->op == Op::kFalse) return false;
  // Counts that are all zero are more likely unfilled than true.
  if (manifest.added_files == 0 && manifest.existing_files == 0 && manifest.deleted_files > 0) {
    return false;
  }
  if (!manifest.spec_id) return true;
  ARROW_ASSIGN_OR_RAISE(const auto spec,
                        FindSpec(context_->specs, *manifest.spec_id, manifest.path));
  const auto filter = by_spec_.find(*manifest.spec_id);
  const bool is_summarised =
      filter != by_spec_.end() && manifest.partitions.size() == spec->fields.size();
  // Deletes with no partition reach the data of every spec.
  if (!is_summarised && (manifest.holds_deletes || !tests_partition_)) return true;
  const std::vector<Bounds> summaries =
      is_summarised ? SummaryBounds(manifest, *spec) : std::vector<Bounds>(spec->fields.size());
  if (is_summarised && !filter->second.MightMatch(summaries)) return false;
  const auto summary_at = [&](size_t place) { return summaries[place]; };
  return !tests_partition_ || SimplifyByPartition(filter_, *spec, summary_at)->op != Op::kFalse;
}

bool Pruner::IsLookup() const {
  return std::ranges::any_of(
      limited_, [](const Limited& field) { return field.passing.low == field.passing.high; });
}

EntryPruner::EntryPruner(const Pruner& pruner, ManifestReader& reader)
    : pruner_(pruner), reader_(reader) {
  const auto found = pruner.by_spec_.find(reader.spec().spec_id);
  if (found != pruner.by_spec_.end()) partition_filter_ = &found->second;
}

Result<const ExprPtr*> EntryPruner::ResidualOfPartition() {
  if (partition_filter_ == nullptr && !pruner_.tests_partition_) return &pruner_.filter_;
  const std::string_view key = reader_.EncodedPartition();
  if (const auto found = residuals_.find(key); found != residuals_.end()) return &found->second;
  ARROW_RETURN_NOT_OK(reader_.LoadPartition());
  const format::PartitionValues& values = reader_.file().partition;
  ExprPtr residual = partition_filter_ ? partition_filter_->Residual(values) : pruner_.filter_;
  if (pruner_.tests_partition_) {
    residual = SimplifyByPartition(residual, reader_.spec(), [&](size_t place) {
      return place < values.size() ? Bounds::Exactly(values[place]) : Bounds{};
    });
  }
  if (residuals_.size() >= kMaxCachedResiduals) residuals_.clear();
  return &residuals_.emplace(key, std::move(residual)).first->second;
}

Result<const ExprPtr*> EntryPruner::Residual() {
  ARROW_ASSIGN_OR_RAISE(const ExprPtr* residual, ResidualOfPartition());
  if (!pruner_.tests_path_) return residual;
  with_path_ = expr::Simplify(*residual, [&](const expr::Term& term) {
    if (term.field_id != format::kFileColumnId) return Bounds{};
    return Bounds::Exactly(format::Literal::Bytes(std::string(reader_.Path())));
  });
  return &with_path_;
}

ExprPtr EntryPruner::SimplifyByMetrics(const ExprPtr& filter) const {
  return expr::Simplify(filter, [this](const expr::Term& term) {
    if (!std::ranges::binary_search(pruner_.field_ids_, term.field_id)) return Bounds{};
    return expr::FileBounds(reader_.file(), term.field_id, *term.type);
  });
}

Result<bool> EntryPruner::MightMatch() {
  ARROW_ASSIGN_OR_RAISE(const bool in_reach, PartitionMightMatch());
  return in_reach && std::ranges::all_of(pruner_.limited_, [&](const Pruner::Limited& field) {
           return reader_.RangeOf(field.field_id, *field.type).Overlaps(field.passing);
         });
}

Op EntryPruner::VerdictOfMetrics(const ExprPtr& residual) {
  if (pruner_.field_ids_.empty() || residual->is_constant()) return residual->op;
  reader_.LoadMetrics(pruner_.field_ids_);
  return SimplifyByMetrics(residual)->op;
}

Result<bool> EntryPruner::PartitionMightMatch() {
  if (partition_filter_ == nullptr) return true;
  ARROW_ASSIGN_OR_RAISE(const ExprPtr* residual, ResidualOfPartition());
  return (*residual)->op != Op::kFalse;
}

bool EntryPruner::KeysMightMatch() const {
  return pruner_.field_ids_.empty() || SimplifyByMetrics(pruner_.filter_)->op != Op::kFalse;
}

}  // namespace calve::plan
