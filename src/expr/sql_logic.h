#pragma once

#include <span>
#include <variant>

#include "expr/column_name.h"
#include "expr/constant.h"
#include "expr/expr.h"

// SQL's three-valued conditions, each as a pair of two-valued predicates.
namespace calve::expr {

/// A condition is unknown for the rows that match neither.
struct Condition {
  ExprPtr is_true = False();
  ExprPtr is_false = False();

  Condition Negated() const { return {is_false, is_true}; }
  /// One that is never unknown.
  static Condition Known(const ExprPtr& is_true) { return {is_true, Not(is_true)}; }
};

/// The start of the period in which a column's date or timestamp lies, by the scan's clock; or the
/// number of its year.
struct DatePart {
  Term term;
  Period period = Period::kDay;
  bool is_number = false;
};

/// Whatever a part of a filter can stand for.
using Operand = std::variant<Constant, Term, DatePart, Condition, VariantPath>;

/// `op` is kAnd or kOr.
Condition Join(Op op, std::span<const Condition> conditions);

/// A boolean column, TRUE, FALSE and NULL are conditions too.
Result<Condition> AsCondition(const Operand& operand);

/// `op` is from kLt to kNotEq.
Result<Condition> Compare(Op op, const Operand& left, const Operand& right, const TimeZone& zone);
Result<Condition> IsDistinct(const Operand& left, const Operand& right, const TimeZone& zone);
Result<Condition> IsIn(const Operand& subject, std::span<const Operand> items,
                       const TimeZone& zone);
/// `escape` is one character, or empty.
Result<Condition> IsLike(const Operand& subject, const Operand& pattern, std::string_view escape);
Result<Condition> IsNull(const Operand& subject);
Result<Condition> IsNan(const Operand& subject);

}  // namespace calve::expr
