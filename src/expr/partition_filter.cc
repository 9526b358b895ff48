#include "expr/partition_filter.h"

#include <utility>

#include "expr/rewrite.h"

namespace calve::expr {

PartitionFilter::PartitionFilter(ExprPtr filter, const format::PartitionSpec& spec)
    : filter_(std::move(filter)) {
  RewriteLeaves(*filter_, [&](const Expr& leaf) -> ExprPtr {
    const ExprPtr shared(filter_, &leaf);
    std::vector<FieldTest> tests;
    for (size_t position = 0; position < spec.fields.size(); ++position) {
      const format::PartitionField& field = spec.fields[position];
      if (!CanProject(leaf.term, field)) continue;
      const auto id = static_cast<int32_t>(position);
      tests.push_back(
          {position, ProjectInclusive(shared, field, id), ProjectStrict(shared, field, id)});
    }
    if (!tests.empty()) tests_by_leaf_.emplace(&leaf, std::move(tests));
    return nullptr;
  });
  // A pass of its own, since this one skips the leaves beside one that projects to true.
  inclusive_ = RewriteLeaves(*filter_, [&](const Expr& leaf) {
    std::vector<ExprPtr> conditions;
    if (const auto found = tests_by_leaf_.find(&leaf); found != tests_by_leaf_.end()) {
      for (const FieldTest& test : found->second) conditions.push_back(test.inclusive);
    }
    return And(std::move(conditions));
  });
  if (!inclusive_) inclusive_ = filter_;
}

bool PartitionFilter::MightMatch(std::span<const Bounds> summaries) const {
  const auto bounds_of = [&](const Term& term) {
    const auto position = static_cast<size_t>(term.field_id);
    return position < summaries.size() ? summaries[position] : Bounds();
  };
  return Simplify(inclusive_, bounds_of)->op != Op::kFalse;
}

ExprPtr PartitionFilter::Residual(const format::PartitionValues& partition) const {
  if (tests_by_leaf_.empty()) return filter_;
  ExprPtr residual = RewriteLeaves(*filter_, [&](const Expr& leaf) -> ExprPtr {
    const auto found = tests_by_leaf_.find(&leaf);
    if (found == tests_by_leaf_.end()) return nullptr;
    for (const FieldTest& test : found->second) {
      if (test.position >= partition.size()) break;
      if (!Holds(*test.inclusive, partition[test.position])) return False();
      if (Holds(*test.strict, partition[test.position])) return True();
    }
    return nullptr;
  });
  return residual ? residual : filter_;
}

}  // namespace calve::expr
