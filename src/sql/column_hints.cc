#include "sql/column_hints.h"

#include <arrow/type.h>

#include <duckdb/planner/column_binding_map.hpp>
#include <duckdb/planner/expression/expression_barrier.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/logical_operator_visitor.hpp>
#include <duckdb/planner/operator/logical_get.hpp>
#include <utility>

#include "sql/bound_scan.h"
#include "sql/lent_test.h"
#include "sql/translate.h"
#include "sql/types.h"
#include "sql/variant_hints.h"

namespace calve::sql {
namespace {

// Whether an operator looks at its input only through its expressions. It may pass it on as well.
bool NamesWhatItUses(duckdb::LogicalOperatorType type) {
  using enum duckdb::LogicalOperatorType;
  return type == LOGICAL_PROJECTION || type == LOGICAL_FILTER ||
         type == LOGICAL_AGGREGATE_AND_GROUP_BY || type == LOGICAL_WINDOW ||
         type == LOGICAL_UNNEST || type == LOGICAL_LIMIT || type == LOGICAL_ORDER_BY ||
         type == LOGICAL_TOP_N || type == LOGICAL_SAMPLE || type == LOGICAL_COMPARISON_JOIN ||
         type == LOGICAL_ASOF_JOIN || type == LOGICAL_ANY_JOIN || type == LOGICAL_CROSS_PRODUCT;
}

// Follows the scans' columns up through a plan.
class ColumnFollower {
 public:
  explicit ColumnFollower(duckdb::ClientContext& context) : context_(context) {}

  void Visit(duckdb::LogicalOperator& node) {
    for (const auto& child : node.children) {
      Visit(*child);
      if (!NamesWhatItUses(node.type)) UseOutput(*child);
    }
    if (BoundScan* scan = ScanOf(node)) return AddColumns(node.Cast<duckdb::LogicalGet>(), *scan);
    if (node.type == duckdb::LogicalOperatorType::LOGICAL_PROJECTION) return Rename(node);
    duckdb::LogicalOperatorVisitor::EnumerateExpressions(
        node, [&](duckdb::unique_ptr<duckdb::Expression>* expression) { Use(**expression); });
    if (node.type == duckdb::LogicalOperatorType::LOGICAL_FILTER) HintConditions(node);
  }

  void UseOutput(duckdb::LogicalOperator& node) {
    if (paths_.empty()) return;
    for (const duckdb::ColumnBinding& binding : node.GetColumnBindings()) Use(columns_(binding));
  }

 private:
  void AddColumns(duckdb::LogicalGet& get, BoundScan& scan) {
    const arrow::FieldVector fields = scan.FieldsOf(get.GetColumnIds());
    for (size_t place = 0; place < fields.size(); ++place) {
      if (fields[place] == nullptr) continue;
      // A scan's filter would see the keys that a loan has cut off.
      if (scan.source->options.columns && HasVariant(*fields[place])) continue;
      const duckdb::ProjectionIndex index(place);
      const ColumnPath path{&scan, {fields[place]->name()}, fields[place].get()};
      paths_.emplace(duckdb::ColumnBinding(get.table_index, index), path);
      if (get.table_filters.HasFilter(index)) Use(path);
    }
  }

  void Rename(duckdb::LogicalOperator& projection) {
    const auto bindings = projection.GetColumnBindings();
    for (size_t i = 0; i < bindings.size(); ++i) {
      std::optional<ColumnPath> path = PathOf(*projection.expressions[i], columns_);
      if (path && path->form == ColumnPath::Form::kField) {
        paths_.emplace(bindings[i], std::move(*path));
      } else {
        Use(*projection.expressions[i]);
      }
    }
  }

  static void Use(const std::optional<ColumnPath>& path) {
    if (path) path->scan->used_paths.insert(path->names);
  }

  void Use(const duckdb::Expression& expression) {
    if (const auto path = PathOf(expression, columns_)) return Use(path);
    // A variant that is cut down is null where the whole is.
    const bool is_null_test =
        expression.GetExpressionType() == duckdb::ExpressionType::OPERATOR_IS_NULL ||
        expression.GetExpressionType() == duckdb::ExpressionType::OPERATOR_IS_NOT_NULL;
    duckdb::ExpressionIterator::EnumerateChildren(expression, [&](const duckdb::Expression& child) {
      const auto path = is_null_test ? PathOf(child, columns_) : std::nullopt;
      if (!path || path->form != ColumnPath::Form::kField) Use(child);
    });
  }

  void HintConditions(duckdb::LogicalOperator& filter) {
    BoundScan* scan = ScanOf(*filter.children[0]);
    if (scan == nullptr) return;
    const auto fields =
        scan->FieldsOf(filter.children[0]->Cast<duckdb::LogicalGet>().GetColumnIds());
    const bool prunes = scan->source->options.prune;
    for (auto& condition : filter.expressions) {
      // A secure view must not show the rows that it hides to the query's functions.
      if (Translate(*condition, fields) || duckdb::ExpressionBarrier::Contains(*condition))
        continue;
      if (const auto cover = prunes ? CoverPaths(*condition, columns_) : std::nullopt) {
        scan->conditions.push_back(*cover);
        continue;
      }
      const std::shared_ptr<LentTest> test = LentTest::Make(context_, *condition, columns_);
      // A test of a path keeps whatever is no string, so it can only save work.
      const bool is_exact = test && test->path().form == ColumnPath::Form::kField;
      if (is_exact) condition = OnlyToRetest(test, std::move(condition));
      if (is_exact || (test && prunes)) scan->tests.push_back(test);
    }
  }

  duckdb::ClientContext& context_;
  duckdb::column_binding_map_t<ColumnPath> paths_;
  const PathOfBinding columns_ = [this](const duckdb::ColumnBinding& binding) {
    const auto found = paths_.find(binding);
    return found == paths_.end() ? std::nullopt : std::optional(found->second);
  };
};

}  // namespace

void HintColumns(duckdb::ClientContext& context, duckdb::LogicalOperator& plan) {
  ColumnFollower follower(context);
  follower.Visit(plan);
  follower.UseOutput(plan);
}

}  // namespace calve::sql
