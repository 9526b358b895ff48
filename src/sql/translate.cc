#include "sql/translate.h"

#include <arrow/type.h>

#include <cmath>
#include <duckdb/common/types/uuid.hpp>
#include <duckdb/function/scalar/struct_utils.hpp>
#include <duckdb/planner/expression/bound_between_expression.hpp>
#include <duckdb/planner/expression/bound_columnref_expression.hpp>
#include <duckdb/planner/expression/bound_comparison_expression.hpp>
#include <duckdb/planner/expression/bound_conjunction_expression.hpp>
#include <duckdb/planner/expression/bound_constant_expression.hpp>
#include <duckdb/planner/expression/bound_function_expression.hpp>
#include <duckdb/planner/expression/bound_operator_expression.hpp>

#include "sql/types.h"

namespace calve::sql {
namespace {

using duckdb::ExpressionClass;
using duckdb::ExpressionType;
using duckdb::LogicalTypeId;
using Filter = std::optional<Expression>;
using Constant = Expression::Value;

// A column, or a field of a struct.
struct Operand {
  Expression::Column column;
  const arrow::Field* field;
  duckdb::LogicalType type;
  std::string name;
};

bool IsNan(const duckdb::Value& value) {
  return value.type().IsFloating() && std::isnan(value.GetValue<double>());
}

// An infinity is left to DuckDB, so that a stored value which it would take for one is found out.
std::optional<Constant> Moment(const arrow::DataType& type, const duckdb::Value& value) {
  if (type.id() == arrow::Type::DATE32) {
    const duckdb::date_t day = duckdb::DateValue::Get(value);
    if (!duckdb::Value::IsFinite(day)) return {};
    return Constant::Date(day.days);
  }
  const auto units = value.GetValueUnsafe<int64_t>();
  if (!duckdb::Value::IsFinite(duckdb::timestamp_t(units))) return {};
  const auto& timestamp = static_cast<const arrow::TimestampType&>(type);
  const bool is_instant = !timestamp.timezone().empty();
  if (timestamp.unit() == arrow::TimeUnit::NANO) return Constant::Timestamp(0, units, is_instant);
  return Constant::Timestamp(units / 1'000'000, units % 1'000'000 * 1000, is_instant);
}

std::optional<Constant> Literal(const Operand& operand, const duckdb::Value& value) {
  if (operand.type.IsIntegral() && value.type().IsIntegral()) {
    return Constant::Decimal(value.ToString());
  }
  if (value.type() != operand.type || IsNan(value)) return {};
  switch (value.type().id()) {
    case LogicalTypeId::BOOLEAN:
      return value.GetValue<bool>();
    case LogicalTypeId::DECIMAL:
      return Constant::Decimal(value.ToString());
    case LogicalTypeId::FLOAT:
    case LogicalTypeId::DOUBLE:
      return value.GetValue<double>();
    case LogicalTypeId::TIME:
      return Constant::Time(duckdb::TimeValue::Get(value).value * 1000);
    case LogicalTypeId::DATE:
    case LogicalTypeId::TIMESTAMP:
    case LogicalTypeId::TIMESTAMP_TZ:
    case LogicalTypeId::TIMESTAMP_NS:
      return Moment(*operand.field->type(), value);
    case LogicalTypeId::UUID: {
      std::string bytes(16, '\0');
      duckdb::BaseUUID::ToBlob(duckdb::HugeIntValue::Get(value),
                               duckdb::data_ptr_cast(bytes.data()));
      return Constant::Uuid(bytes);
    }
    case LogicalTypeId::VARCHAR:
      // A variant, or a struct with no fields.
      if (operand.type.IsJSONType()) return {};
      return duckdb::StringValue::Get(value);
    case LogicalTypeId::BLOB:
      // A geometry.
      if (!ExtensionName(*operand.field).empty()) return {};
      return Constant::Binary(duckdb::StringValue::Get(value));
    default:
      return {};
  }
}

// Unlike `IsNan`, this is null for a null, which matters under NOT.
Expression EqualsNan(const Expression::Column& column) {
  return column.IsNan() || (column.IsNull() && Expression::Always(std::nullopt));
}

// To DuckDB, NaN equals itself and is greater than every number.
Filter Compare(const Operand& operand, ExpressionType comparison, const duckdb::Value& value) {
  using enum ExpressionType;
  const Expression::Column& column = operand.column;
  if (IsNan(value) && value.type() == operand.type) {
    if (comparison == COMPARE_EQUAL || comparison == COMPARE_GREATERTHANOREQUALTO) {
      return EqualsNan(column);
    }
    if (comparison == COMPARE_NOTEQUAL || comparison == COMPARE_LESSTHAN) return !EqualsNan(column);
  }
  const std::optional<Constant> literal = Literal(operand, value);
  if (!literal) return {};
  const auto or_nan = [&](const Expression& test) {
    return operand.type.IsFloating() ? test || column.IsNan() : test;
  };
  switch (comparison) {
    case COMPARE_EQUAL:
      return column == *literal;
    case COMPARE_NOTEQUAL:
      return column != *literal;
    case COMPARE_LESSTHAN:
      return column < *literal;
    case COMPARE_LESSTHANOREQUALTO:
      return column <= *literal;
    case COMPARE_GREATERTHAN:
      return or_nan(column > *literal);
    case COMPARE_GREATERTHANOREQUALTO:
      return or_nan(column >= *literal);
    case COMPARE_NOT_DISTINCT_FROM:
      return (column == *literal).IsTrue();
    case COMPARE_DISTINCT_FROM:
      return !(column == *literal).IsTrue();
    default:
      return {};
  }
}

Filter TextTest(const Expression::Column& column, const duckdb::Identifier& function,
                const std::string& text) {
  if (function == "prefix" || function == "starts_with" || function == "^@")
    return column.StartsWith(text);
  if (function == "suffix" || function == "ends_with") return column.EndsWith(text);
  if (function == "contains") return column.Contains(text);
  if (function == "~~") return column.Like(text);
  if (function == "!~~") return !column.Like(text);
  return {};
}

class Translator {
 public:
  explicit Translator(const arrow::FieldVector& columns) : columns_(columns) {}

  Filter Condition(const duckdb::Expression& expression) const {
    if (expression.GetReturnType().id() != LogicalTypeId::BOOLEAN) return {};
    if (const auto operand = OperandOf(expression)) return operand->column;
    switch (expression.GetExpressionClass()) {
      case ExpressionClass::BOUND_CONSTANT: {
        const duckdb::Value* truth = ConstantOf(expression);
        return Expression::Always(truth ? std::optional(truth->GetValue<bool>()) : std::nullopt);
      }
      case ExpressionClass::BOUND_CONJUNCTION:
        return Conjunction(expression.Cast<duckdb::BoundConjunctionExpression>());
      case ExpressionClass::BOUND_OPERATOR:
        return Operator(expression.Cast<duckdb::BoundOperatorExpression>());
      case ExpressionClass::BOUND_FUNCTION:
        return Function(expression.Cast<duckdb::BoundFunctionExpression>());
      default:
        return {};
    }
  }

  std::optional<Operand> OperandOf(const duckdb::Expression& expression) const {
    if (expression.GetExpressionClass() == ExpressionClass::BOUND_COLUMN_REF) {
      const auto& column =
          columns_.at(expression.Cast<duckdb::BoundColumnRefExpression>().Binding().column_index);
      if (column == nullptr) return {};
      return Operand{Col(column->name()), column.get(), expression.GetReturnType(),
                     InQuotes(column->name())};
    }
    if (expression.GetExpressionClass() != ExpressionClass::BOUND_FUNCTION) return {};
    const auto& call = expression.Cast<duckdb::BoundFunctionExpression>();
    if (call.Function().GetName() != "struct_extract" &&
        call.Function().GetName() != "struct_extract_at") {
      return {};
    }
    const auto parent = OperandOf(*call.GetChildren()[0]);
    if (!parent) return {};
    const auto place = call.BindInfo()->Cast<duckdb::StructExtractBindData>().index;
    const arrow::Field& field = *parent->field->type()->fields().at(place);
    return Operand{parent->column.Field(field.name()), &field, expression.GetReturnType(),
                   parent->name + '.' + InQuotes(field.name())};
  }

 private:
  Filter Comparison(const duckdb::Expression& left, ExpressionType type,
                    const duckdb::Expression& right) const {
    const bool flipped = ConstantOf(left) != nullptr;
    const auto operand = OperandOf(flipped ? right : left);
    const duckdb::Value* value = ConstantOf(flipped ? left : right);
    if (!operand || value == nullptr) return {};
    return Compare(*operand, flipped ? duckdb::FlipComparisonExpression(type) : type, *value);
  }

  Filter Between(const duckdb::BoundFunctionExpression& call) const {
    using Parts = duckdb::BoundBetweenExpression;
    const duckdb::Expression& input = Parts::Input(call);
    const Filter lower =
        Comparison(input, Parts::LowerComparisonType(call), Parts::LowerBound(call));
    const Filter upper =
        Comparison(input, Parts::UpperComparisonType(call), Parts::UpperBound(call));
    if (!lower || !upper) return {};
    return *lower && *upper;
  }

  Filter Conjunction(const duckdb::BoundConjunctionExpression& conjunction) const {
    const bool is_and = conjunction.GetExpressionType() == ExpressionType::CONJUNCTION_AND;
    Filter all;
    for (const auto& child : conjunction.GetChildren()) {
      const Filter part = Condition(*child);
      if (!part) return {};
      all = !all ? *part : is_and ? *all && *part : *all || *part;
    }
    return all;
  }

  Filter Operator(const duckdb::BoundOperatorExpression& call) const {
    using enum ExpressionType;
    const ExpressionType type = call.GetExpressionType();
    if (type == OPERATOR_NOT) {
      const Filter child = Condition(*call.GetChildren()[0]);
      return child ? !*child : child;
    }
    const auto operand =
        call.GetChildren().empty() ? std::nullopt : OperandOf(*call.GetChildren()[0]);
    if (!operand) return {};
    if (type == OPERATOR_IS_NULL) return operand->column.IsNull();
    if (type == OPERATOR_IS_NOT_NULL) return !operand->column.IsNull();
    if (type != COMPARE_IN && type != COMPARE_NOT_IN) return {};
    std::vector<Constant> list;
    for (size_t i = 1; i < call.GetChildren().size(); ++i) {
      const duckdb::Value* value = ConstantOf(*call.GetChildren()[i]);
      const auto literal = value == nullptr ? std::nullopt : Literal(*operand, *value);
      if (!literal) return {};
      list.push_back(*literal);
    }
    return type == COMPARE_IN ? operand->column.In(list) : !operand->column.In(list);
  }

  Filter Function(const duckdb::BoundFunctionExpression& call) const {
    if (duckdb::BoundComparisonExpression::IsComparison(call)) {
      return Comparison(*call.GetChildren()[0], call.GetExpressionType(), *call.GetChildren()[1]);
    }
    if (call.GetExpressionType() == ExpressionType::COMPARE_BETWEEN) return Between(call);
    const duckdb::Identifier& name = call.Function().GetName();
    const auto operand =
        call.GetChildren().empty() ? std::nullopt : OperandOf(*call.GetChildren()[0]);
    if (!operand) return {};
    if (name == "isnan") return EqualsNan(operand->column);
    const duckdb::Value* text =
        call.GetChildren().size() == 2 ? ConstantOf(*call.GetChildren()[1]) : nullptr;
    if (text == nullptr || text->type().id() != LogicalTypeId::VARCHAR ||
        operand->field->type()->id() != arrow::Type::STRING) {
      return {};
    }
    return TextTest(operand->column, name, duckdb::StringValue::Get(*text));
  }

  const arrow::FieldVector& columns_;
};

}  // namespace

const duckdb::Value* ConstantOf(const duckdb::Expression& expression) {
  if (expression.GetExpressionClass() != ExpressionClass::BOUND_CONSTANT) return nullptr;
  const duckdb::Value& value = expression.Cast<duckdb::BoundConstantExpression>().GetValue();
  return value.IsNull() ? nullptr : &value;
}

Filter Translate(const duckdb::Expression& condition, const arrow::FieldVector& columns) {
  return Translator(columns).Condition(condition);
}

std::optional<NamedColumn> TranslateColumn(const duckdb::Expression& expression,
                                           const arrow::FieldVector& columns) {
  const std::optional<Operand> operand = Translator(columns).OperandOf(expression);
  return operand ? std::optional(NamedColumn{operand->name, operand->field}) : std::nullopt;
}

}  // namespace calve::sql
