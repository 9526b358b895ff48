#include "expr/expr.h"

#include <algorithm>
#include <utility>

#include "expr/leaf_test.h"

namespace calve::expr {
namespace {

using format::Literal;

bool Before(const Literal& a, const Literal& b) { return a.Compare(b) < 0; }

void Tidy(std::vector<Literal>& values, bool floating) {
  std::erase_if(values, [](const Literal& value) { return value.is_null() || value.is_nan(); });
  if (floating) std::ranges::replace(values, Literal::Real(-0.0), Literal::Real(0.0));
  if (!std::ranges::is_sorted(values, Before)) std::ranges::sort(values, Before);
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

void CollectFieldIds(const Expr& expr, std::vector<int32_t>& ids) {
  if (!expr.is_constant() && !expr.is_junction()) ids.push_back(expr.term.field_id);
  for (const ExprPtr& child : expr.children) CollectFieldIds(*child, ids);
}

bool PositiveHolds(Op op, const std::vector<Literal>& values, const Literal& value) {
  if (op == Op::kIsNull) return value.is_null();
  if (op == Op::kIsNan) return value.is_nan();
  if (value.is_null() || value.is_nan()) return false;
  switch (op) {
    case Op::kLt:
      return value.Compare(values.front()) < 0;
    case Op::kLtEq:
      return value.Compare(values.front()) <= 0;
    case Op::kGt:
      return value.Compare(values.front()) > 0;
    case Op::kGtEq:
      return value.Compare(values.front()) >= 0;
    case Op::kStartsWith:
      return value.bytes().starts_with(values.front().bytes());
    default:
      return std::ranges::binary_search(values, value, Before);
  }
}

}  // namespace

bool IsNegative(Op op) {
  return op == Op::kNotNull || op == Op::kNotNan || op == Op::kNotEq || op == Op::kNotIn ||
         op == Op::kNotStartsWith || op == Op::kFails;
}

Op Opposite(Op op) {
  static constexpr std::pair<Op, Op> kPairs[] = {
      {Op::kTrue, Op::kFalse},   {Op::kAnd, Op::kOr},   {Op::kIsNull, Op::kNotNull},
      {Op::kIsNan, Op::kNotNan}, {Op::kLt, Op::kGtEq},  {Op::kGt, Op::kLtEq},
      {Op::kEq, Op::kNotEq},     {Op::kIn, Op::kNotIn}, {Op::kStartsWith, Op::kNotStartsWith},
      {Op::kPasses, Op::kFails}};
  const auto* pair = std::ranges::find_if(
      kPairs, [op](const auto& entry) { return entry.first == op || entry.second == op; });
  return pair->first == op ? pair->second : pair->first;
}

Op Mirrored(Op op) {
  if (op == Op::kLt) return Op::kGt;
  if (op == Op::kGt) return Op::kLt;
  if (op == Op::kLtEq) return Op::kGtEq;
  return op == Op::kGtEq ? Op::kLtEq : op;
}

ExprPtr True() {
  static const ExprPtr kTrue = std::make_shared<const Expr>(Expr{.op = Op::kTrue});
  return kTrue;
}

ExprPtr False() {
  static const ExprPtr kFalse = std::make_shared<const Expr>(Expr{.op = Op::kFalse});
  return kFalse;
}

ExprPtr Junction(Op op, std::vector<ExprPtr> children) {
  const Op decisive = op == Op::kAnd ? Op::kFalse : Op::kTrue;
  std::vector<ExprPtr> flat;
  flat.reserve(children.size());
  for (ExprPtr& child : children) {
    if (child->op == decisive) return child;
    if (child->op == op) {
      flat.insert(flat.end(), child->children.begin(), child->children.end());
    } else if (!child->is_constant()) {
      flat.push_back(std::move(child));
    }
  }
  if (flat.empty()) return Always(op == Op::kAnd);
  if (flat.size() == 1) return flat.front();
  return std::make_shared<const Expr>(Expr{.op = op, .children = std::move(flat)});
}

ExprPtr Predicate(Op op, Term term, std::vector<Literal> values) {
  const bool negative = IsNegative(op);
  const Op positive = negative ? Opposite(op) : op;
  if (term.type->id == format::TypeId::kUnknown ||
      term.transform.kind == format::Transform::Kind::kVoid) {
    return Always((positive == Op::kIsNull) != negative);
  }
  const bool floating = term.type->is_floating();
  if (positive == Op::kIsNan && !floating) return Always(negative);
  if (positive != Op::kIsNull && positive != Op::kIsNan) {
    Tidy(values, floating);
    if (values.empty()) return Always(negative);
    if (positive == Op::kIn && values.size() == 1) op = negative ? Op::kNotEq : Op::kEq;
    if (positive == Op::kStartsWith && values.front().bytes().empty()) {
      op = negative ? Op::kIsNull : Op::kNotNull;
      values.clear();
    }
  }
  return std::make_shared<const Expr>(
      Expr{.op = op, .term = std::move(term), .values = std::move(values)});
}

ExprPtr Passing(Op op, Term term, std::shared_ptr<const LeafTest> test) {
  if (term.type->id == format::TypeId::kUnknown) return Always(op == Op::kFails);
  return std::make_shared<const Expr>(
      Expr{.op = op, .term = std::move(term), .test = std::move(test)});
}

ExprPtr Not(const ExprPtr& expr) {
  if (expr->is_constant()) return Always(expr->op == Op::kFalse);
  if (expr->is_junction()) {
    std::vector<ExprPtr> children;
    children.reserve(expr->children.size());
    for (const ExprPtr& child : expr->children) children.push_back(Not(child));
    return Junction(Opposite(expr->op), std::move(children));
  }
  if (expr->test) return Passing(Opposite(expr->op), expr->term, expr->test);
  ExprPtr opposite = Predicate(Opposite(expr->op), expr->term, expr->values);
  if (!IsOrdering(expr->op)) return opposite;
  return Or({opposite, Predicate(Op::kIsNull, expr->term), Predicate(Op::kIsNan, expr->term)});
}

std::vector<int32_t> FieldIds(const Expr& expr) {
  std::vector<int32_t> ids;
  CollectFieldIds(expr, ids);
  return format::DistinctIds(std::move(ids));
}

bool Holds(const Expr& expr, const Literal& value) {
  const auto holds = [&](const ExprPtr& child) { return Holds(*child, value); };
  if (expr.op == Op::kAnd) return std::ranges::all_of(expr.children, holds);
  if (expr.op == Op::kOr) return std::ranges::any_of(expr.children, holds);
  if (!expr.term.is_transformed()) return HoldsForResult(expr, value);
  return HoldsForResult(expr, expr.term.transform.Apply(*expr.term.type, value));
}

bool HoldsForResult(const Expr& leaf, const Literal& result) {
  if (leaf.is_constant()) return leaf.op == Op::kTrue;
  const bool negative = IsNegative(leaf.op);
  if (leaf.test) return (!result.is_null() && leaf.test->Holds(result)) != negative;
  return PositiveHolds(negative ? Opposite(leaf.op) : leaf.op, leaf.values, result) != negative;
}

}  // namespace calve::expr
