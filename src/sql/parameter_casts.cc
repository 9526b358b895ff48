#include "sql/parameter_casts.h"

#include <duckdb/main/client_context.hpp>
#include <duckdb/main/client_context_state.hpp>
#include <duckdb/planner/bound_statement.hpp>
#include <duckdb/planner/expression/bound_cast_expression.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/logical_operator.hpp>
#include <duckdb/planner/logical_operator_visitor.hpp>
#include <duckdb/planner/planner_extension.hpp>

#include "sql/translate.h"

namespace calve::sql {
namespace {

using duckdb::LogicalType;

bool IsRoundedBy(const duckdb::Value& text, const LogicalType& type) {
  if (!type.IsIntegral() && type.id() != duckdb::LogicalTypeId::DECIMAL) return false;
  const auto cast = text.DefaultTryCastAs(type);
  if (!cast) return false;
  const auto differs_as = [&](const LogicalType& measure) {
    const auto before = text.DefaultTryCastAs(measure);
    const auto after = duckdb::Value(cast->ToString()).DefaultTryCastAs(measure);
    return before && after && *before != *after;
  };
  // One has the range, and the other the digits.
  return differs_as(LogicalType::DOUBLE) || differs_as(LogicalType::DECIMAL(38, 18));
}

struct NotedParameters final : duckdb::ClientContextState {
  static NotedParameters& Of(duckdb::ClientContext& context) {
    return *context.registered_state->GetOrCreate<NotedParameters>("calve_parameters");
  }

  ParameterValues values;
};

void CheckCastsIn(const duckdb::Expression& expression, const ParameterValues& values) {
  duckdb::ExpressionIterator::EnumerateChildren(
      expression, [&](const duckdb::Expression& child) { CheckCastsIn(child, values); });
  if (!duckdb::BoundCastExpression::IsCast(expression)) return;
  const auto& cast = expression.Cast<duckdb::BoundFunctionExpression>();
  const duckdb::Value* text = ConstantOf(duckdb::BoundCastExpression::Child(cast));
  const LogicalType& type = duckdb::BoundCastExpression::TargetType(cast);
  if (text == nullptr || text->type() != LogicalType::VARCHAR || !IsRoundedBy(*text, type)) return;
  // DuckDB binds a parameter as a constant, of which only the text tells where it came from.
  for (const auto& [name, value] : values) {
    if (value.GetValue().ToString() != text->ToString()) continue;
    throw duckdb::InvalidInputException(
        "$%s is %s, which would be rounded to %s: cast it to a type that holds it, such as DOUBLE",
        name.GetIdentifierName(), text->ToString(), type.ToString());
  }
}

void CheckCastsBelow(duckdb::LogicalOperator& plan, const ParameterValues& values) {
  duckdb::LogicalOperatorVisitor::EnumerateExpressions(
      plan, [&](duckdb::unique_ptr<duckdb::Expression>* expression) {
        CheckCastsIn(**expression, values);
      });
  for (const auto& child : plan.children) CheckCastsBelow(*child, values);
}

}  // namespace

void RefuseRoundedParameters(duckdb::DBConfig& config) {
  duckdb::PlannerExtension extension;
  extension.post_bind_function = [](duckdb::PlannerExtensionInput& input,
                                    duckdb::BoundStatement& statement) {
    const ParameterValues& values = NotedParameters::Of(input.context).values;
    if (statement.plan && !values.empty()) CheckCastsBelow(*statement.plan, values);
  };
  duckdb::PlannerExtension::Register(config, std::move(extension));
}

void NoteParameters(duckdb::ClientContext& context, const ParameterValues& values) {
  NotedParameters::Of(context).values = values;
}

}  // namespace calve::sql
