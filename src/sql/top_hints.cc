#include "sql/top_hints.h"

#include <arrow/type.h>

#include <algorithm>
#include <duckdb/function/scalar/struct_utils.hpp>
#include <duckdb/planner/expression/bound_columnref_expression.hpp>
#include <duckdb/planner/expression/bound_function_expression.hpp>
#include <duckdb/planner/operator/logical_get.hpp>
#include <duckdb/planner/operator/logical_limit.hpp>
#include <duckdb/planner/operator/logical_order.hpp>
#include <duckdb/planner/operator/logical_top_n.hpp>

#include "sql/bound_scan.h"
#include "sql/translate.h"
#include "sql/types.h"

namespace calve::sql {
namespace {

using duckdb::LogicalOperator;
using duckdb::LogicalOperatorType;

// DuckDB sorts many rows more quickly, and can spill them.
constexpr duckdb::idx_t kMostTopRows = 10'000;

// What an expression is of the scan below `node`, of whose output it is made.
std::optional<NamedColumn> FieldBehind(const duckdb::Expression& expression,
                                       LogicalOperator& node) {
  if (expression.GetExpressionClass() == duckdb::ExpressionClass::BOUND_FUNCTION) {
    const auto& call = expression.Cast<duckdb::BoundFunctionExpression>();
    const duckdb::Identifier& name = call.Function().GetName();
    if (name != "struct_extract" && name != "struct_extract_at") return {};
    const auto parent = FieldBehind(*call.GetChildren()[0], node);
    if (!parent) return {};
    const auto place = call.BindInfo()->Cast<duckdb::StructExtractBindData>().index;
    const arrow::Field& field = *parent->field->type()->fields().at(place);
    return NamedColumn{parent->name + '.' + InQuotes(field.name()), &field};
  }
  if (expression.GetExpressionClass() != duckdb::ExpressionClass::BOUND_COLUMN_REF) return {};
  if (node.type == LogicalOperatorType::LOGICAL_FILTER)
    return FieldBehind(expression, *node.children[0]);
  const size_t place = expression.Cast<duckdb::BoundColumnRefExpression>().Binding().column_index;
  if (node.type == LogicalOperatorType::LOGICAL_PROJECTION)
    return FieldBehind(*node.expressions.at(place), *node.children[0]);
  const auto& get = node.Cast<duckdb::LogicalGet>();
  const duckdb::ColumnIndex& column = get.GetColumnIds().at(place);
  const auto field = get.bind_data->Cast<BoundScan>().FieldsOf({column}).front();
  if (field == nullptr || column.IsPushdownExtract()) return {};
  return NamedColumn{InQuotes(field->name()), field.get()};
}

// A collation shows as a function around the column, and so does not come this far.
bool IsOrderedAlike(const arrow::Field& field) {
  const duckdb::LogicalType type = DuckType(field);
  if (type.IsNested() || type.IsJSONType() || field.type()->id() == arrow::Type::NA) return false;
  return ExtensionName(field).empty() || type.id() == duckdb::LogicalTypeId::UUID;
}

void HintScanBelow(LogicalOperator& sort, const duckdb::vector<duckdb::BoundOrderByNode>& orders,
                   duckdb::idx_t limit, duckdb::idx_t offset) {
  std::vector<LogicalOperator*> filters;
  LogicalOperator* node = sort.children[0].get();
  for (; node->type != LogicalOperatorType::LOGICAL_GET; node = node->children[0].get()) {
    if (node->type == LogicalOperatorType::LOGICAL_FILTER) {
      filters.push_back(node);
    } else if (node->type != LogicalOperatorType::LOGICAL_PROJECTION) {
      return;
    }
  }
  auto& get = node->Cast<duckdb::LogicalGet>();
  BoundScan* scan = ScanOf(get);
  if (scan == nullptr || !scan->source->options.prune) return;

  TopHint hint;
  for (const duckdb::BoundOrderByNode& order : orders) {
    const auto key = FieldBehind(*order.expression, *sort.children[0]);
    if (!key || !IsOrderedAlike(*key->field)) break;
    hint.order.push_back({key->name, order.type == duckdb::OrderType::DESCENDING,
                          order.null_order == duckdb::OrderByNullType::NULLS_FIRST});
  }
  const arrow::FieldVector fields = scan->FieldsOf(get.GetColumnIds());
  const auto is_among_conditions = [&](const LogicalOperator* filter) {
    return filter->children[0].get() == node &&
           std::ranges::all_of(filter->expressions, [&](const auto& condition) {
             return Translate(*condition, fields).has_value();
           });
  };
  if (hint.order.size() == orders.size() && std::ranges::all_of(filters, is_among_conditions) &&
      limit <= kMostTopRows && offset <= kMostTopRows - limit) {
    hint.rows = static_cast<int64_t>(limit + offset);
  }
  scan->top = std::move(hint);
}

// DuckDB leaves the two apart where the limit is a large part of the table.
void HintSortBelow(duckdb::LogicalLimit& limit) {
  using enum duckdb::LimitNodeType;
  LogicalOperator* node = limit.children[0].get();
  while (node->type == LogicalOperatorType::LOGICAL_PROJECTION) node = node->children[0].get();
  const bool has_offset = limit.offset_val.Type() != UNSET;
  if (node->type != LogicalOperatorType::LOGICAL_ORDER_BY ||
      limit.limit_val.Type() != CONSTANT_VALUE ||
      (has_offset && limit.offset_val.Type() != CONSTANT_VALUE)) {
    return;
  }
  HintScanBelow(*node, node->Cast<duckdb::LogicalOrder>().orders,
                limit.limit_val.GetConstantValue(),
                has_offset ? limit.offset_val.GetConstantValue() : 0);
}

}  // namespace

void HintTops(LogicalOperator& plan) {
  if (plan.type == LogicalOperatorType::LOGICAL_TOP_N) {
    const auto& top = plan.Cast<duckdb::LogicalTopN>();
    HintScanBelow(plan, top.orders, top.limit, top.offset);
  } else if (plan.type == LogicalOperatorType::LOGICAL_LIMIT) {
    HintSortBelow(plan.Cast<duckdb::LogicalLimit>());
  }
  for (const auto& child : plan.children) HintTops(*child);
}

}  // namespace calve::sql
