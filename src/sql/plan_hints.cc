#include <algorithm>
#include <duckdb/execution/operator/join/join_filter_pushdown.hpp>
#include <duckdb/optimizer/optimizer_extension.hpp>
#include <duckdb/optimizer/runtime_filter_cast.hpp>
#include <duckdb/planner/expression/bound_aggregate_expression.hpp>
#include <duckdb/planner/operator/logical_comparison_join.hpp>
#include <duckdb/planner/operator/logical_get.hpp>
#include <duckdb/planner/operator/logical_limit.hpp>
#include <duckdb/planner/operator/logical_top_n.hpp>
#include <set>

#include "sql/aggregate_scan.h"
#include "sql/bound_scan.h"
#include "sql/column_hints.h"
#include "sql/date_calls.h"
#include "sql/manifest_prefetch.h"
#include "sql/translate.h"

namespace calve::sql {
namespace {

using duckdb::LimitNodeType;
using duckdb::LogicalOperator;
using duckdb::LogicalOperatorType;

// How much of an operator's output is wanted, as in `BoundScan`.
struct Demand {
  std::optional<int64_t> limit;
  bool may_end_early = false;
};

Demand DemandOf(const duckdb::LogicalLimit& node) {
  if (node.limit_val.Type() != LimitNodeType::CONSTANT_VALUE) return {};
  const LimitNodeType offset = node.offset_val.Type();
  if (offset != LimitNodeType::CONSTANT_VALUE && offset != LimitNodeType::UNSET) return {{}, true};
  int64_t rows = 0;
  if (__builtin_add_overflow(
          node.limit_val.GetConstantValue(),
          offset == LimitNodeType::UNSET ? 0 : node.offset_val.GetConstantValue(), &rows)) {
    return {};
  }
  return {rows, true};
}

// What `node` wants of its children, given what is wanted of it.
Demand PassDown(LogicalOperator& node, const Demand& demand) {
  switch (node.type) {
    case LogicalOperatorType::LOGICAL_LIMIT:
      return DemandOf(node.Cast<duckdb::LogicalLimit>());
    case LogicalOperatorType::LOGICAL_TOP_N:
      return {{}, node.Cast<duckdb::LogicalTopN>().dynamic_filter != nullptr};
    case LogicalOperatorType::LOGICAL_PROJECTION:
      return demand;
    case LogicalOperatorType::LOGICAL_FILTER:
      return {{}, demand.may_end_early};
    default:
      return {};
  }
}

void AddConditions(LogicalOperator& filter) {
  LogicalOperator& child = *filter.children[0];
  BoundScan* scan = ScanOf(child);
  if (scan == nullptr) return;
  const arrow::FieldVector fields = scan->FieldsOf(child.Cast<duckdb::LogicalGet>().GetColumnIds());
  for (const auto& condition : filter.expressions) {
    if (const auto ours = Translate(*condition, fields)) scan->conditions.push_back(*ours);
  }
}

// Whether the result stays the same if the rows that `node` takes come on many threads. DuckDB
// restores their order for a limit and for the result, but not through a join or into a list.
bool RestoresOrder(LogicalOperator& node, bool parent_does) {
  const auto ignores_order = [](const auto& expression) {
    return expression->template Cast<duckdb::BoundAggregateExpression>()
               .Function()
               .GetOrderDependent() == duckdb::AggregateOrderDependent::NOT_ORDER_DEPENDENT;
  };
  switch (node.type) {
    case LogicalOperatorType::LOGICAL_PROJECTION:
    case LogicalOperatorType::LOGICAL_FILTER:
    case LogicalOperatorType::LOGICAL_LIMIT:
      return parent_does;
    case LogicalOperatorType::LOGICAL_AGGREGATE_AND_GROUP_BY:
      return std::ranges::all_of(node.expressions, ignores_order);
    default:
      return false;
  }
}

void Visit(LogicalOperator& node, const Demand& demand, bool order_is_restored) {
  if (BoundScan* scan = ScanOf(node)) {
    scan->order_is_restored = order_is_restored;
    scan->limit = demand.limit;
    scan->may_end_early = demand.may_end_early;
  }
  if (node.type == LogicalOperatorType::LOGICAL_FILTER) AddConditions(node);
  for (const auto& child : node.children)
    Visit(*child, PassDown(node, demand), RestoresOrder(node, order_is_restored));
}

using Inboxes = std::set<const duckdb::DynamicTableFilterSet*>;

// Where joins leave their filters for calve's scans.
void FindInboxes(LogicalOperator& node, Inboxes& inboxes) {
  if (ScanOf(node) != nullptr)
    inboxes.insert(node.Cast<duckdb::LogicalGet>().dynamic_filters.get());
  for (const auto& child : node.children) FindInboxes(*child, inboxes);
}

// A join that sends a bitmap of its keys sends no range, and a bitmap of strings has only their
// first four bytes. So each key is asked for again, in the way that allows no bitmap.
void AskJoinsForRanges(LogicalOperator& node, const Inboxes& inboxes) {
  for (const auto& child : node.children) AskJoinsForRanges(*child, inboxes);
  const auto* join = dynamic_cast<duckdb::LogicalComparisonJoin*>(&node);
  if (join == nullptr || !join->filter_pushdown) return;
  for (duckdb::JoinFilterPushdownFilter& target : join->filter_pushdown->probe_info) {
    if (!inboxes.contains(target.dynamic_filters.get())) continue;
    for (size_t i = 0, count = target.columns.size(); i < count; ++i) {
      duckdb::JoinFilterPushdownColumn key = target.columns[i];
      const auto& casts = key.runtime_filter_casts;
      // Through a cast that can fail, the range of the keys is not that of the column.
      if (key.mode == duckdb::JoinFilterPushdownMode::STORAGE_ONLY ||
          duckdb::RuntimeFilterCastUtil::RequiresRuntimeFilterExpressionReconstruction(
              key, casts.empty() ? key.storage_type : casts.back().target_type)) {
        continue;
      }
      key.mode = duckdb::JoinFilterPushdownMode::STORAGE_ONLY;
      target.columns.push_back(std::move(key));
    }
  }
}

}  // namespace

void RegisterPlanHints(duckdb::DBConfig& config) {
  duckdb::OptimizerExtension extension;
  // Early, before a long list becomes a join; and late, once filters have passed through views.
  extension.pre_optimize_function = [](duckdb::OptimizerExtensionInput& input,
                                       duckdb::unique_ptr<LogicalOperator>& plan) {
    TurnDateTestsIntoRanges(input.context, *plan);
  };
  extension.optimize_function = [](duckdb::OptimizerExtensionInput& input,
                                   duckdb::unique_ptr<LogicalOperator>& plan) {
    TurnDateTestsIntoRanges(input.context, *plan);
    AnswerAggregatesFromMetadata(input, *plan);
    Visit(*plan, {}, true);
    HintTops(*plan);
    Inboxes inboxes;
    FindInboxes(*plan, inboxes);
    AskJoinsForRanges(*plan, inboxes);
    HintColumns(input.context, *plan);
    PrefetchManifests(*plan);
  };
  duckdb::OptimizerExtension::Register(config, std::move(extension));
}

}  // namespace calve::sql
