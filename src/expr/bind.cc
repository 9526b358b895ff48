#include <algorithm>
#include <utility>

#include "base/periods.h"
#include "expr/column_name.h"
#include "expr/date_tests.h"
#include "expr/lexer.h"
#include "expr/parse.h"
#include "expr/path_test.h"
#include "expr/sql_logic.h"

namespace calve::expr {
namespace {

using Form = Node::Form;

class Binder {
 public:
  Binder(const format::Schema& schema, TimeZone zone, const ParseOptions& options)
      : names_(schema),
        options_(options),
        zone_(std::move(zone)),
        now_{.kind = Constant::Kind::kInstant,
             .nanos = format::Int128{options.now_micros} * kNanosPerMicro} {}

  Result<Condition> ConditionOf(const Node& node) {
    ARROW_ASSIGN_OR_RAISE(const Operand operand, OperandOf(node));
    if (std::holds_alternative<VariantPath>(operand)) {
      const std::vector<Operand> sides = {operand, Constant{Constant::Kind::kBoolean, "true"}};
      return At(node, Test({.form = Form::kComparison, .op = Op::kEq}, sides));
    }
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
    const auto is_path = [](const Operand& one) {
      return std::holds_alternative<VariantPath>(one);
    };
    if (std::ranges::any_of(operands, is_path)) {
      return TestPath(node, operands, zone_, options_.timezone, options_.single_value);
    }
    switch (node.form) {
      case Form::kPasses:
        return PassesTest(operands[0], node.words.front(), node.test, options_.single_value);
      case Form::kIsOf:
        return Status::Invalid("IS OF needs a variant, or a path into one, on its left");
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

  Result<Operand> Resolve(const Node& column) {
    if (auto path = names_.FindVariantPath(column.words)) return std::move(*path);
    const Result<const format::Field*> field = names_.ResolvePath(column.words);
    if (field.ok()) {
      ARROW_ASSIGN_OR_RAISE(const Term term, TermFor(**field, names_.schema()));
      return term.type->id == format::TypeId::kVariant ? Operand(VariantPath{term}) : term;
    }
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
  const ParseOptions& options_;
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
                        Binder(schema, std::move(zone), options).ConditionOf(filter));
  return condition.is_true;
}

}  // namespace calve::expr
