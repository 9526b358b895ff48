#include <algorithm>
#include <limits>
#include <set>
#include <string>
#include <tuple>

#include "expr/expr_json.h"
#include "expr/rewrite.h"
#include "task/task_json.h"

namespace calve::task {
namespace {

using expr::Expr;
using expr::ExprPtr;
using expr::Op;
using format::Literal;

bool IsZero(const Literal& value) { return value.is_real() && value.real() == 0; }

// The same test, against the neighbours of zero in place of zero; null where it names no zero.
ExprPtr WithoutZero(const Expr& leaf) {
  if (std::ranges::none_of(leaf.values, IsZero)) return nullptr;
  const double least = leaf.term.type->id == format::TypeId::kFloat
                           ? std::numeric_limits<float>::denorm_min()
                           : std::numeric_limits<double>::denorm_min();
  const auto test = [&](Op op, double value) {
    return expr::Predicate(op, leaf.term, {Literal::Real(value)});
  };
  if (leaf.op == Op::kLt) return test(Op::kLtEq, -least);
  if (leaf.op == Op::kLtEq) return test(Op::kLt, least);
  if (leaf.op == Op::kGt) return test(Op::kGtEq, least);
  if (leaf.op == Op::kGtEq) return test(Op::kGt, -least);
  std::vector<Literal> others = leaf.values;
  std::erase_if(others, IsZero);
  const ExprPtr member = expr::Or({expr::Predicate(Op::kIn, leaf.term, std::move(others)),
                                   expr::And({test(Op::kGt, -least), test(Op::kLt, least)})});
  return expr::IsNegative(leaf.op) ? expr::Not(member) : member;
}

bool CanBeNull(const expr::Term& term, const format::Schema& schema) {
  return !std::ranges::all_of(schema.PathTo(term.field_id), &format::Field::required);
}

// Puts not-null and not-nan beside each comparison that null or NaN would pass in Java, unless they
// are there already.
ExprPtr WithGuards(const ExprPtr& node, const format::Schema& schema) {
  std::vector<ExprPtr> parts;
  if (node->op == Op::kOr) {
    for (const ExprPtr& child : node->children) parts.push_back(WithGuards(child, schema));
    return expr::Or(std::move(parts));
  }
  const std::vector<ExprPtr> conjuncts = node->op == Op::kAnd ? node->children : std::vector{node};
  std::set<std::tuple<Op, int32_t, std::string>> present;
  const auto note = [&](Op op, const expr::Term& term) {
    return present.emplace(op, term.field_id, term.transform.ToString()).second;
  };
  for (const ExprPtr& conjunct : conjuncts) note(conjunct->op, conjunct->term);
  for (const ExprPtr& conjunct : conjuncts) {
    const Op op = conjunct->op;
    const expr::Term& term = conjunct->term;
    // JSON has no infinity, so such a test will be written as a comparison in either direction.
    const bool infinite =
        std::ranges::any_of(conjunct->values, &Literal::is_infinite) && !expr::IsNegative(op);
    if ((infinite || op == Op::kLt || op == Op::kLtEq) && CanBeNull(term, schema) &&
        note(Op::kNotNull, term)) {
      parts.push_back(expr::Predicate(Op::kNotNull, term));
    }
    if ((infinite || op == Op::kGt || op == Op::kGtEq) && term.type->is_floating() &&
        note(Op::kNotNan, term)) {
      parts.push_back(expr::Predicate(Op::kNotNan, term));
    }
    parts.push_back(op == Op::kOr ? WithGuards(conjunct, schema) : conjunct);
  }
  return expr::And(std::move(parts));
}

bool OrdersUuids(const Expr& node) {
  if (expr::IsOrdering(node.op)) return node.term.result_type()->id == format::TypeId::kUuid;
  return std::ranges::any_of(node.children,
                             [](const ExprPtr& child) { return OrdersUuids(*child); });
}

}  // namespace

void WriteJavaResidual(JsonWriter& out, const ExprPtr& residual, const format::Schema& schema) {
  if (OrdersUuids(*residual)) {
    // With no names to go by, fields are written by id, which Java refuses to parse.
    expr::WriteExpr(*residual, **format::Schema::Make({}), out);
    return;
  }
  const ExprPtr without_zero = expr::RewriteLeaves(*residual, WithoutZero);
  expr::WriteExpr(*WithGuards(without_zero ? without_zero : residual, schema), schema, out);
}

}  // namespace calve::task
