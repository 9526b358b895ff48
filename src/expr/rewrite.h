#pragma once

#include <utility>
#include <vector>

#include "expr/expr.h"

namespace calve::expr {

/// `expr` with each leaf replaced by `replace(leaf)`. Null, from either, means no change, and then
/// nothing is allocated. Leaves that can no longer matter are not visited.
template <typename Replace>
ExprPtr RewriteLeaves(const Expr& expr, const Replace& replace) {
  if (expr.is_constant()) return nullptr;
  if (!expr.is_junction()) return replace(expr);

  const Op decisive = expr.op == Op::kAnd ? Op::kFalse : Op::kTrue;
  std::vector<ExprPtr> children;
  bool changed = false;
  for (auto child = expr.children.begin(); child != expr.children.end(); ++child) {
    ExprPtr rewritten = RewriteLeaves(**child, replace);
    if (!rewritten) {
      if (changed) children.push_back(*child);
      continue;
    }
    if (rewritten->op == decisive) return rewritten;
    if (!changed) children.assign(expr.children.begin(), child);
    changed = true;
    if (!rewritten->is_constant()) children.push_back(std::move(rewritten));
  }
  if (!changed) return nullptr;
  return Junction(expr.op, std::move(children));
}

}  // namespace calve::expr
