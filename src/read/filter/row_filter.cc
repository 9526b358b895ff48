#include "read/filter/row_filter.h"

#include <arrow/array/data.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "read/filter/literal_at.h"
#include "read/filter/row_mask.h"
#include "read/filter/value_tests.h"

namespace calve::read {
namespace {

using expr::Expr;
using expr::Op;

void KeepByValidity(const arrow::ArrayData& column, bool valid, RowMask keep) {
  const bool all_null = column.type->id() == arrow::Type::NA;
  if (!all_null && column.MayHaveNulls()) {
    KeepWhereBit(column.GetValues<uint8_t>(0, 0), column.offset, valid, keep);
  } else if (all_null == valid) {
    std::ranges::fill(keep, 0);
  }
}

void KeepPositive(Op op, const Expr& leaf, const arrow::ArrayData& column, RowMask keep) {
  KeepByValidity(column, true, keep);
  if (AnyKept(keep)) KeepPassingValues(op, leaf, column, keep);
}

void ApplyLeaf(const Expr& leaf, const arrow::ArrayData& column, RowMask keep) {
  if (leaf.op == Op::kIsNull || leaf.op == Op::kNotNull) {
    KeepByValidity(column, leaf.op == Op::kNotNull, keep);
  } else if (leaf.term.is_transformed()) {
    for (size_t row = 0; row < keep.size(); ++row) {
      if (keep[row] == 0) continue;
      keep[row] =
          Holds(leaf, LiteralAt(column, *leaf.term.type, static_cast<int64_t>(row))) ? 1 : 0;
    }
  } else if (IsNegative(leaf.op)) {
    std::vector<uint8_t> positive(keep.begin(), keep.end());
    KeepPositive(Opposite(leaf.op), leaf, column, positive);
    DropRows(positive, keep);
  } else {
    KeepPositive(leaf.op, leaf, column, keep);
  }
}

void ApplyExpr(const Expr& expr, const ColumnOf& column_of, RowMask keep) {
  if (expr.op == Op::kTrue || !AnyKept(keep)) return;
  if (expr.op == Op::kFalse) {
    std::ranges::fill(keep, 0);
  } else if (expr.op == Op::kAnd) {
    for (const expr::ExprPtr& child : expr.children) ApplyExpr(*child, column_of, keep);
  } else if (expr.op == Op::kOr) {
    // Each alternative sees only the rows that none before it has matched.
    std::vector<uint8_t> unmatched(keep.begin(), keep.end());
    std::vector<uint8_t> matched;
    for (const expr::ExprPtr& child : expr.children) {
      matched = unmatched;
      ApplyExpr(*child, column_of, matched);
      DropRows(matched, unmatched);
    }
    DropRows(unmatched, keep);
  } else {
    ApplyLeaf(expr, column_of(expr.term.field_id), keep);
  }
}

}  // namespace

RowFilter::RowFilter(expr::ExprPtr filter) : filter_(std::move(filter)) {}

void RowFilter::Apply(const ColumnOf& column_of, std::span<uint8_t> keep) const {
  ApplyExpr(*filter_, column_of, keep);
}

}  // namespace calve::read
