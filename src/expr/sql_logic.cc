#include "expr/sql_logic.h"

#include <map>
#include <utility>

#include "expr/conversion.h"
#include "expr/date_tests.h"
#include "expr/leaf_test.h"

namespace calve::expr {
namespace {

using format::Literal;
using format::TypeId;
using Kind = Constant::Kind;

bool IsNullConstant(const Operand& operand) {
  const auto* constant = std::get_if<Constant>(&operand);
  return constant != nullptr && constant->kind == Kind::kNull;
}

// The condition that is `test` where the term has a value, and unknown where it is null. Null
// fails `test`, which has an ordering only if that is all of it.
Condition UnknownForNull(const Term& term, const ExprPtr& test) {
  if (test->op == Op::kNotNull) return {test, False()};
  if (!IsOrdering(test->op)) return {test, And({Predicate(Op::kNotNull, term), Not(test)})};
  return {test,
          Or({Predicate(Opposite(test->op), term, test->values), Predicate(Op::kIsNan, term)})};
}

// A type that holds a constant of this kind exactly, if any does.
format::TypePtr NaturalType(const Constant& constant) {
  switch (constant.kind) {
    case Kind::kBoolean:
      return format::Primitive(TypeId::kBoolean);
    case Kind::kNumber:
      return format::DecimalType(38, 18);
    case Kind::kString:
      return format::Primitive(TypeId::kString);
    case Kind::kUuid:
      return format::Primitive(TypeId::kUuid);
    case Kind::kTime:
      return format::Primitive(TypeId::kTime);
    default:
      return format::Primitive(constant.is_moment() ? TypeId::kTimestampTz : TypeId::kBinary);
  }
}

Result<Condition> CompareConstants(Op op, const Constant& left, const Constant& right,
                                   const TimeZone& zone) {
  const Term term{.type = NaturalType(left.kind == Kind::kString ? right : left)};
  ARROW_ASSIGN_OR_RAISE(const Converted subject, Convert(left, *term.type, zone));
  ARROW_ASSIGN_OR_RAISE(const Converted other, Convert(right, *term.type, zone));
  if (subject.place != Converted::Place::kExactly) {
    return Status::NotImplemented("this constant has too many digits to compare with another");
  }
  return Condition::Known(Always(Holds(*Comparison(op, term, other), subject.value)));
}

// A program that writes `x = 1 OR x = 2 OR ...` means a set, and a set costs each file and row one
// search where the chain costs its length. The opposite chain also repeats its null test.
ExprPtr WithSets(ExprPtr chain) {
  constexpr size_t kLongestKept = 32;
  if (chain->children.size() <= kLongestKept) return chain;
  const bool is_or = chain->op == Op::kOr;
  const Op single = is_or ? Op::kEq : Op::kNotEq;
  const Op set = is_or ? Op::kIn : Op::kNotIn;
  std::map<std::pair<int32_t, Op>, Expr> merged;
  std::vector<ExprPtr> parts;
  for (const ExprPtr& child : chain->children) {
    const Op op = child->op == single ? set : child->op;
    if ((op != set && op != Op::kNotNull) || child->term.is_transformed()) {
      parts.push_back(child);
      continue;
    }
    Expr& leaf = merged[{child->term.field_id, op}];
    leaf.term = child->term;
    leaf.values.insert(leaf.values.end(), child->values.begin(), child->values.end());
  }
  for (auto& [key, leaf] : merged) {
    parts.push_back(Predicate(key.second, leaf.term, std::move(leaf.values)));
  }
  return Junction(chain->op, std::move(parts));
}

}  // namespace

Condition Join(Op op, std::span<const Condition> conditions) {
  std::vector<ExprPtr> are_true;
  std::vector<ExprPtr> are_false;
  for (const Condition& condition : conditions) {
    are_true.push_back(condition.is_true);
    are_false.push_back(condition.is_false);
  }
  return {WithSets(Junction(op, std::move(are_true))),
          WithSets(Junction(Opposite(op), std::move(are_false)))};
}

Result<Condition> AsCondition(const Operand& operand) {
  if (const auto* condition = std::get_if<Condition>(&operand)) return *condition;
  if (const auto* term = std::get_if<Term>(&operand)) {
    if (term->type->id != TypeId::kBoolean && term->type->id != TypeId::kUnknown) {
      return Status::Invalid("expected a condition, but this column is of type ",
                             term->type->ToString(), "; compare it with something");
    }
    return Condition{Predicate(Op::kEq, *term, {Literal::Boolean(true)}),
                     Predicate(Op::kEq, *term, {Literal::Boolean(false)})};
  }
  if (std::holds_alternative<DatePart>(operand)) {
    return Status::Invalid("expected a condition, but this is a date; compare it with something");
  }
  const auto& constant = std::get<Constant>(operand);
  if (constant.kind == Kind::kNull) return Condition{};
  if (constant.kind == Kind::kBoolean) return Condition::Known(Always(constant.text == "true"));
  return Status::Invalid("expected a condition, but this is ", constant.KindName());
}

Result<Condition> Compare(Op op, const Operand& left, const Operand& right, const TimeZone& zone) {
  if (op == Op::kNotEq) {
    ARROW_ASSIGN_OR_RAISE(const Condition equal, Compare(Op::kEq, left, right, zone));
    return equal.Negated();
  }
  if (IsNullConstant(left) || IsNullConstant(right)) return Condition{};
  const auto* subject = std::get_if<Constant>(&left);
  const auto* constant = std::get_if<Constant>(&right);
  if (subject != nullptr && constant != nullptr)
    return CompareConstants(op, *subject, *constant, zone);
  if (subject != nullptr) return Compare(Mirrored(op), right, left, zone);
  if (const auto* part = std::get_if<DatePart>(&left); part != nullptr && constant != nullptr) {
    return CompareDatePart(op, *part, *constant, zone);
  }
  const auto* term = std::get_if<Term>(&left);
  if (term == nullptr || constant == nullptr) {
    return Status::NotImplemented("a filter can compare only a column with a constant; a string ",
                                  "goes in single quotes");
  }
  ARROW_ASSIGN_OR_RAISE(const Converted converted, Convert(*constant, *term->type, zone));
  return UnknownForNull(*term, Comparison(op, *term, converted));
}

Result<Condition> IsDistinct(const Operand& left, const Operand& right, const TimeZone& zone) {
  if (IsNullConstant(left) || IsNullConstant(right)) {
    ARROW_ASSIGN_OR_RAISE(const Condition null, IsNull(IsNullConstant(left) ? right : left));
    return null.Negated();
  }
  ARROW_ASSIGN_OR_RAISE(const Condition equal, Compare(Op::kEq, left, right, zone));
  return Condition::Known(equal.is_true).Negated();
}

Result<Condition> IsIn(const Operand& subject, std::span<const Operand> items,
                       const TimeZone& zone) {
  const auto* term = std::get_if<Term>(&subject);
  const auto* part = std::get_if<DatePart>(&subject);
  std::vector<Converted> members;
  std::vector<const Constant*> dates;
  std::vector<Condition> alternatives;
  for (const Operand& item : items) {
    const auto* constant = std::get_if<Constant>(&item);
    const bool is_value = constant != nullptr && constant->kind != Kind::kNull;
    if (part != nullptr && is_value) {
      dates.push_back(constant);
    } else if (term != nullptr && is_value) {
      ARROW_ASSIGN_OR_RAISE(members.emplace_back(), Convert(*constant, *term->type, zone));
    } else {
      ARROW_ASSIGN_OR_RAISE(alternatives.emplace_back(), Compare(Op::kEq, subject, item, zone));
    }
  }
  if (term != nullptr && !members.empty()) {
    alternatives.push_back(UnknownForNull(*term, Membership(*term, members)));
  }
  if (part != nullptr && !dates.empty()) {
    ARROW_ASSIGN_OR_RAISE(alternatives.emplace_back(), IsDatePartIn(*part, dates, zone));
  }
  return Join(Op::kOr, alternatives);
}

Result<Condition> IsLike(const Operand& subject, const Operand& pattern, std::string_view escape) {
  if (IsNullConstant(subject) || IsNullConstant(pattern)) return Condition{};
  const auto* term = std::get_if<Term>(&subject);
  const auto* constant = std::get_if<Constant>(&pattern);
  if (term == nullptr ||
      (term->type->id != TypeId::kString && term->type->id != TypeId::kUnknown) ||
      constant == nullptr || constant->kind != Kind::kString) {
    return Status::Invalid("LIKE needs a string column on its left and a string on its right");
  }
  ARROW_ASSIGN_OR_RAISE(const ExprPtr test, Like(*term, constant->text, escape));
  return UnknownForNull(*term, test);
}

Result<Condition> IsNull(const Operand& subject) {
  if (const auto* term = std::get_if<Term>(&subject)) {
    return Condition::Known(Predicate(Op::kIsNull, *term));
  }
  if (const auto* part = std::get_if<DatePart>(&subject)) return IsNull(part->term);
  if (std::holds_alternative<Condition>(subject)) {
    return Status::NotImplemented("IS NULL tests a column, not a condition; use IS NOT TRUE");
  }
  return Condition::Known(Always(IsNullConstant(subject)));
}

Result<Condition> IsNan(const Operand& subject) {
  const auto* term = std::get_if<Term>(&subject);
  if (term == nullptr) return Status::Invalid("IS NAN needs a column on its left");
  return Condition::Known(Predicate(Op::kIsNan, *term));
}

}  // namespace calve::expr
