#include "expr/partition_filter.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "expr/projection.h"
#include "expr/rewrite.h"

namespace calve::expr {
namespace {

// One leaf of the filter, projected onto the partition field at `position`.
struct FieldTest {
  size_t position;
  ExprPtr inclusive;
  ExprPtr strict;
};

bool Matches(const Expr& expr, const format::Literal& value) {
  const auto matches = [&](const ExprPtr& child) { return Matches(*child, value); };
  if (expr.op == Op::kAnd) return std::ranges::all_of(expr.children, matches);
  if (expr.op == Op::kOr) return std::ranges::any_of(expr.children, matches);
  return Holds(expr, value);
}

}  // namespace

// The terms of projected predicates have the partition field's position for an id.
struct PartitionFilter::Projection {
  ExprPtr filter;
  ExprPtr inclusive;
  std::unordered_map<const Expr*, std::vector<FieldTest>> tests_by_leaf;
};

PartitionFilter::PartitionFilter(ExprPtr filter, const format::PartitionSpec& spec) {
  auto projection = std::make_shared<Projection>();
  projection->filter = std::move(filter);
  auto& tests_by_leaf = projection->tests_by_leaf;
  RewriteLeaves(*projection->filter, [&](const Expr& leaf) -> ExprPtr {
    const ExprPtr shared(projection->filter, &leaf);
    std::vector<FieldTest> tests;
    for (size_t position = 0; position < spec.fields.size(); ++position) {
      const format::PartitionField& field = spec.fields[position];
      if (!CanProject(leaf.term, field)) continue;
      const auto id = static_cast<int32_t>(position);
      tests.push_back(
          {position, ProjectInclusive(shared, field, id), ProjectStrict(shared, field, id)});
    }
    if (!tests.empty()) tests_by_leaf.emplace(&leaf, std::move(tests));
    return nullptr;
  });
  // A pass of its own, since this one skips the leaves beside one that projects to true.
  projection->inclusive = RewriteLeaves(*projection->filter, [&](const Expr& leaf) {
    std::vector<ExprPtr> conditions;
    if (const auto found = tests_by_leaf.find(&leaf); found != tests_by_leaf.end()) {
      for (const FieldTest& test : found->second) conditions.push_back(test.inclusive);
    }
    return And(std::move(conditions));
  });
  if (!projection->inclusive) projection->inclusive = projection->filter;
  projection_ = std::move(projection);
}

bool PartitionFilter::MightMatch(std::span<const Bounds> summaries) const {
  const auto bounds_of = [&](const Term& term) {
    const auto position = static_cast<size_t>(term.field_id);
    return position < summaries.size() ? summaries[position] : Bounds();
  };
  return Simplify(projection_->inclusive, bounds_of)->op != Op::kFalse;
}

ExprPtr PartitionFilter::Residual(const format::PartitionValues& partition) const {
  const auto& tests_by_leaf = projection_->tests_by_leaf;
  if (tests_by_leaf.empty()) return projection_->filter;
  ExprPtr residual = RewriteLeaves(*projection_->filter, [&](const Expr& leaf) -> ExprPtr {
    const auto found = tests_by_leaf.find(&leaf);
    if (found == tests_by_leaf.end()) return nullptr;
    for (const FieldTest& test : found->second) {
      if (test.position >= partition.size()) break;
      if (!Matches(*test.inclusive, partition[test.position])) return False();
      if (Matches(*test.strict, partition[test.position])) return True();
    }
    return nullptr;
  });
  return residual ? residual : projection_->filter;
}

}  // namespace calve::expr
