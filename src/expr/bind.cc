#include <utility>

#include "base/periods.h"
#include "expr/column_name.h"
#include "expr/date_tests.h"
#include "expr/lexer.h"
#include "expr/parse.h"
#include "expr/sql_logic.h"

namespace calve::expr {
namespace {

using Form = Node::Form;

class Binder {
 public:
  Binder(const format::Schema& schema, TimeZone zone, int64_t now_micros)
      : names_(schema),
        zone_(std::move(zone)),
        now_{.kind = Constant::Kind::kInstant,
             .nanos = format::Int128{now_micros} * kNanosPerMicro} {}

  Result<Condition> ConditionOf(const Node& node) {
    ARROW_ASSIGN_OR_RAISE(const Operand operand, OperandOf(node));
    return At(node, AsCondition(operand));
  }

 private:
  template <typename T>
  Result<T> At(const Node& place, Result<T> result) const {
    if (result.ok()) return result;
    if (text_ != nullptr) return PointAt(*text_, place.offset, result.status());
    return result.status().WithMessage("filter, at ", Shortened(ToText(place)), ": ",
                                       result.status().message());
  }

  Result<Operand> OperandOf(const Node& node) {
    if (node.form == Form::kText) return Parsed(node);
    ARROW_RETURN_NOT_OK(node.failure);
    if (node.is_constant()) return Evaluate(node);
    if (node.form == Form::kColumn) return At(node, Resolve(node));
    if (node.form == Form::kYear || node.form == Form::kTruncated) {
      ARROW_ASSIGN_OR_RAISE(const Operand column, OperandOf(*node.children[0]));
      const bool is_number = node.form == Form::kYear;
      const auto period = is_number ? std::nullopt : PeriodNamed(node.words.front());
      return At(node, PartOf(column, period.value_or(Period::kYear), is_number));
    }
    if (node.form == Form::kJunction) {
      std::vector<Condition> conditions;
      for (const Node* operand : OperandsOf(node)) {
        ARROW_ASSIGN_OR_RAISE(conditions.emplace_back(), ConditionOf(*operand));
      }
      return Join(node.op, conditions);
    }
    if (node.form == Form::kNot || node.form == Form::kIsTrue) {
      ARROW_ASSIGN_OR_RAISE(const Condition inner, ConditionOf(*node.children[0]));
      return node.form == Form::kNot ? inner.Negated() : Condition::Known(inner.is_true);
    }
    std::vector<Operand> operands;
    operands.reserve(node.children.size());
    for (const NodePtr& child : node.children) {
      ARROW_ASSIGN_OR_RAISE(operands.emplace_back(), OperandOf(*child));
    }
    return At(node, Test(node, operands));
  }

  Result<Condition> Parsed(const Node& node) {
    text_ = &node.words.front();
    if (!node.failure.ok()) {
      // An unknown name before the fault is its likely cause, as in `unit price > 5`.
      for (const NodePtr& column : node.children) ARROW_RETURN_NOT_OK(OperandOf(*column));
      return node.failure;
    }
    Result<Condition> condition = ConditionOf(*node.children[0]);
    text_ = nullptr;
    return condition;
  }

  Result<Condition> Test(const Node& node, std::span<const Operand> operands) const {
    switch (node.form) {
      case Form::kComparison:
        return Compare(node.op, operands[0], operands[1], zone_);
      case Form::kIn:
        return IsIn(operands[0], operands.subspan(1), zone_);
      case Form::kLike:
        return IsLike(operands[0], operands[1], node.words.front());
      case Form::kIsDistinct:
        return IsDistinct(operands[0], operands[1], zone_);
      case Form::kIsNull:
        return IsNull(operands[0]);
      default:
        return IsNan(operands[0]);
    }
  }

  Result<Term> Resolve(const Node& column) {
    const Result<const format::Field*> field = names_.ResolvePath(column.words);
    if (field.ok()) return TermFor(**field, names_.schema());
    return field.status().WithMessage(field.status().message(),
                                      column.may_be_string ? " (text goes in single quotes)" : "");
  }

  Result<Constant> Evaluate(const Node& node) const {
    if (node.form == Form::kConstant) return node.constant;
    if (node.form == Form::kNow) return now_;
    if (node.form == Form::kInstant) {
      return Constant{.kind = Constant::Kind::kInstant, .nanos = node.constant.InstantNanos(zone_)};
    }
    if (node.form == Form::kToday) return DateOf(now_, zone_);
    ARROW_ASSIGN_OR_RAISE(Constant value, Evaluate(*node.children[0]));
    if (node.form == Form::kDateOf) return At(node, DateOf(std::move(value), zone_));
    if (node.form == Form::kNegative) return At(node, Negate(std::move(value)));
    for (const NodePtr& child : std::span(node.children).subspan(1)) {
      ARROW_ASSIGN_OR_RAISE(const Constant addend, Evaluate(*child));
      ARROW_ASSIGN_OR_RAISE(value, At(*child, Add(value, addend, zone_)));
    }
    return value;
  }

  ColumnNames names_;
  const TimeZone zone_;
  const Constant now_;
  // Null within what was built.
  const std::string* text_ = nullptr;
};

}  // namespace

Result<ExprPtr> Bind(const Node& filter, const format::Schema& schema,
                     const ParseOptions& options) {
  ARROW_ASSIGN_OR_RAISE(TimeZone zone, TimeZone::Make(options.timezone));
  ARROW_ASSIGN_OR_RAISE(const Condition condition,
                        Binder(schema, std::move(zone), options.now_micros).ConditionOf(filter));
  return condition.is_true;
}

}  // namespace calve::expr
