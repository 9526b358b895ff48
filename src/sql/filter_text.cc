#include "sql/filter_text.h"

#include <arrow/type.h>
#include <arrow/util/string.h>
#include <fmt/format.h>

#include <cmath>
#include <duckdb/function/scalar/struct_utils.hpp>
#include <duckdb/planner/expression/bound_between_expression.hpp>
#include <duckdb/planner/expression/bound_columnref_expression.hpp>
#include <duckdb/planner/expression/bound_comparison_expression.hpp>
#include <duckdb/planner/expression/bound_conjunction_expression.hpp>
#include <duckdb/planner/expression/bound_constant_expression.hpp>
#include <duckdb/planner/expression/bound_function_expression.hpp>
#include <duckdb/planner/expression/bound_operator_expression.hpp>

#include "sql/tables.h"
#include "sql/types.h"

namespace calve::sql {
namespace {

using duckdb::Expression;
using duckdb::ExpressionClass;
using duckdb::ExpressionType;
using duckdb::LogicalTypeId;
using duckdb::Value;
using Text = std::optional<std::string>;

// A column, or a field of a struct.
struct Operand {
  std::string name;
  const arrow::Field* field;
  duckdb::LogicalType type;
};

const Value* ConstantOf(const Expression& expression) {
  if (expression.GetExpressionClass() != ExpressionClass::BOUND_CONSTANT) return nullptr;
  const Value& value = expression.Cast<duckdb::BoundConstantExpression>().value;
  return value.IsNull() ? nullptr : &value;
}

std::string QuoteString(const std::string& text) {
  return "'" + duckdb::StringUtil::Replace(text, "'", "''") + "'";
}

bool IsNan(const Value& value) {
  return value.type().IsFloating() && std::isnan(value.GetValue<double>());
}

Text Literal(const Operand& operand, const Value& value) {
  if (operand.type.IsIntegral() && value.type().IsIntegral()) return value.ToString();
  if (value.type() != operand.type || IsVariant(*operand.field) || IsNan(value)) return {};
  switch (value.type().id()) {
    case LogicalTypeId::BOOLEAN:
    case LogicalTypeId::DECIMAL:
      return value.ToString();
    case LogicalTypeId::FLOAT:
    case LogicalTypeId::DOUBLE: {
      const auto number = value.GetValue<double>();
      if (std::isinf(number)) return number > 0 ? "'Infinity'" : "'-Infinity'";
      return fmt::format("{}", number);
    }
    case LogicalTypeId::TIMESTAMP_NS: {
      const auto& type = static_cast<const arrow::TimestampType&>(*operand.field->type());
      return QuoteString(value.ToString() + (type.timezone().empty() ? "" : "+00"));
    }
    case LogicalTypeId::DATE:
    case LogicalTypeId::TIME:
    case LogicalTypeId::TIMESTAMP:
    case LogicalTypeId::TIMESTAMP_TZ:
    case LogicalTypeId::UUID:
      return QuoteString(value.ToString());
    case LogicalTypeId::VARCHAR:
      return QuoteString(duckdb::StringValue::Get(value));
    case LogicalTypeId::BLOB:
      return "X'" + arrow::HexEncode(std::string_view(duckdb::StringValue::Get(value))) + "'";
    default:
      return {};
  }
}

// Unlike IS NAN, this is null for a null, which matters under NOT.
std::string EqualsNan(const Operand& operand) {
  return fmt::format("({0} IS NAN OR ({0} IS NULL AND NULL))", operand.name);
}

// To DuckDB, NaN equals itself and is greater than every number.
Text Compare(const Operand& operand, ExpressionType comparison, const Value& value) {
  using enum ExpressionType;
  if (IsNan(value) && value.type() == operand.type) {
    if (comparison == COMPARE_EQUAL || comparison == COMPARE_GREATERTHANOREQUALTO) {
      return EqualsNan(operand);
    }
    if (comparison == COMPARE_NOTEQUAL || comparison == COMPARE_LESSTHAN) {
      return "(NOT " + EqualsNan(operand) + ")";
    }
  }
  const Text literal = Literal(operand, value);
  if (!literal) return {};
  const bool keeps_nan = operand.type.IsFloating() && (comparison == COMPARE_GREATERTHAN ||
                                                       comparison == COMPARE_GREATERTHANOREQUALTO);
  return fmt::format("({} {} {}{})", operand.name, duckdb::ExpressionTypeToOperator(comparison),
                     *literal, keeps_nan ? " OR " + operand.name + " IS NAN" : "");
}

Text StartsWith(const Operand& operand, const Value& prefix) {
  if (operand.field->type()->id() != arrow::Type::STRING) return {};
  std::string pattern;
  for (const char c : duckdb::StringValue::Get(prefix)) {
    if (c == '%' || c == '_' || c == '!') pattern += '!';
    pattern += c;
  }
  return fmt::format("({} LIKE {} ESCAPE '!')", operand.name, QuoteString(pattern + '%'));
}

class Translator {
 public:
  explicit Translator(const arrow::FieldVector& columns) : columns_(columns) {}

  Text Condition(const Expression& expression) const {
    if (expression.return_type.id() != LogicalTypeId::BOOLEAN) return {};
    if (const auto operand = OperandOf(expression)) return operand->name;
    switch (expression.GetExpressionClass()) {
      case ExpressionClass::BOUND_CONSTANT:
        return expression.Cast<duckdb::BoundConstantExpression>().value.ToString();
      case ExpressionClass::BOUND_COMPARISON: {
        const auto& comparison = expression.Cast<duckdb::BoundComparisonExpression>();
        return Comparison(*comparison.left, comparison.GetExpressionType(), *comparison.right);
      }
      case ExpressionClass::BOUND_BETWEEN:
        return Between(expression.Cast<duckdb::BoundBetweenExpression>());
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

 private:
  std::optional<Operand> OperandOf(const Expression& expression) const {
    if (expression.GetExpressionClass() == ExpressionClass::BOUND_COLUMN_REF) {
      const auto& column =
          columns_.at(expression.Cast<duckdb::BoundColumnRefExpression>().binding.column_index);
      if (column == nullptr) return {};
      return Operand{QuoteName(column->name()), column.get(), expression.return_type};
    }
    if (expression.GetExpressionClass() != ExpressionClass::BOUND_FUNCTION) return {};
    const auto& call = expression.Cast<duckdb::BoundFunctionExpression>();
    if (call.function.name != "struct_extract" && call.function.name != "struct_extract_at") {
      return {};
    }
    const auto parent = OperandOf(*call.children[0]);
    if (!parent) return {};
    const auto place = call.bind_info->Cast<duckdb::StructExtractBindData>().index;
    const arrow::Field& field = *parent->field->type()->fields().at(place);
    return Operand{parent->name + '.' + QuoteName(field.name()), &field, expression.return_type};
  }

  Text Comparison(const Expression& left, ExpressionType type, const Expression& right) const {
    const bool flipped = ConstantOf(left) != nullptr;
    const auto operand = OperandOf(flipped ? right : left);
    const Value* value = ConstantOf(flipped ? left : right);
    if (!operand || value == nullptr) return {};
    return Compare(*operand, flipped ? duckdb::FlipComparisonExpression(type) : type, *value);
  }

  Text Between(const duckdb::BoundBetweenExpression& between) const {
    const Text lower = Comparison(*between.input, between.LowerComparisonType(), *between.lower);
    const Text upper = Comparison(*between.input, between.UpperComparisonType(), *between.upper);
    if (!lower || !upper) return {};
    return fmt::format("({} AND {})", *lower, *upper);
  }

  Text Conjunction(const duckdb::BoundConjunctionExpression& conjunction) const {
    const bool is_and = conjunction.GetExpressionType() == ExpressionType::CONJUNCTION_AND;
    std::string text;
    for (const auto& child : conjunction.children) {
      const Text part = Condition(*child);
      if (!part) return {};
      text += (text.empty() ? "(" : is_and ? " AND " : " OR ") + *part;
    }
    return text + ')';
  }

  Text Operator(const duckdb::BoundOperatorExpression& call) const {
    using enum ExpressionType;
    const ExpressionType type = call.GetExpressionType();
    if (type == OPERATOR_NOT) {
      const Text child = Condition(*call.children[0]);
      return child ? "(NOT " + *child + ')' : child;
    }
    const auto operand = call.children.empty() ? std::nullopt : OperandOf(*call.children[0]);
    if (!operand) return {};
    if (type == OPERATOR_IS_NULL) return '(' + operand->name + " IS NULL)";
    if (type == OPERATOR_IS_NOT_NULL) return '(' + operand->name + " IS NOT NULL)";
    if (type != COMPARE_IN && type != COMPARE_NOT_IN) return {};
    std::string list;
    for (size_t i = 1; i < call.children.size(); ++i) {
      const Value* value = ConstantOf(*call.children[i]);
      const Text literal = value == nullptr ? std::nullopt : Literal(*operand, *value);
      if (!literal) return {};
      list += (i == 1 ? "" : ", ") + *literal;
    }
    return fmt::format("({} {} ({}))", operand->name, type == COMPARE_IN ? "IN" : "NOT IN", list);
  }

  Text Function(const duckdb::BoundFunctionExpression& call) const {
    const std::string& name = call.function.name;
    const auto operand = call.children.empty() ? std::nullopt : OperandOf(*call.children[0]);
    if (!operand) return {};
    if (name == "isnan") return EqualsNan(*operand);
    if (name != "prefix" && name != "starts_with" && name != "^@") return {};
    const Value* prefix = ConstantOf(*call.children[1]);
    return prefix == nullptr ? std::nullopt : StartsWith(*operand, *prefix);
  }

  const arrow::FieldVector& columns_;
};

}  // namespace

Text FilterText(const Expression& condition, const arrow::FieldVector& columns) {
  return Translator(columns).Condition(condition);
}

}  // namespace calve::sql
