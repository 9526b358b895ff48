#include <arrow/type.h>

#include <algorithm>
#include <duckdb/function/function_binder.hpp>
#include <duckdb/optimizer/optimizer.hpp>
#include <duckdb/planner/binder.hpp>
#include <duckdb/planner/expression/bound_aggregate_expression.hpp>
#include <duckdb/planner/expression/bound_columnref_expression.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/operator/logical_aggregate.hpp>
#include <duckdb/planner/operator/logical_get.hpp>
#include <duckdb/planner/operator/logical_projection.hpp>

#include "sql/aggregate_scan.h"
#include "sql/date_calls.h"
#include "sql/scan_filters.h"
#include "sql/translate.h"
#include "sql/types.h"

namespace calve::sql {
namespace {

using Formula = duckdb::unique_ptr<duckdb::Expression>;

// Unlike DuckDB's sum, it has the type of a count, and is 0 for no rows. The names are DuckDB's.
struct SumOfCounts {
  struct State {
    int64_t rows;
  };

  template <class Input, class Sum, class Self>
  static void Operation(Sum& sum, const Input& rows, duckdb::AggregateUnaryInput& /*input*/) {
    sum.rows += rows;
  }
  template <class Input, class Sum, class Self>
  static void ConstantOperation(Sum& sum, const Input& rows, duckdb::AggregateUnaryInput& /*input*/,
                                duckdb::idx_t times) {
    sum.rows += rows * static_cast<int64_t>(times);
  }
  template <class Sum, class Self>
  static void Combine(const Sum& part, Sum& sum, duckdb::AggregateInputData& /*input*/) {
    sum.rows += part.rows;
  }
  template <class Total, class Sum>
  static void Finalize(Sum& sum, Total& total, duckdb::AggregateFinalizeData& /*data*/) {
    total = sum.rows;
  }
  static bool IgnoreNull() { return true; }
};

Formula AddUp(duckdb::ClientContext& context, Formula counts) {
  auto function =
      duckdb::AggregateFunction::UnaryAggregate<SumOfCounts::State, int64_t, int64_t, SumOfCounts>(
          duckdb::LogicalType::BIGINT, duckdb::LogicalType::BIGINT,
          duckdb::FunctionNullHandling::SPECIAL_HANDLING);
  function.SetName("sum_of_counts");
  function.SetOrderDependent(duckdb::AggregateOrderDependent::NOT_ORDER_DEPENDENT);
  duckdb::vector<Formula> arguments;
  arguments.push_back(std::move(counts));
  return duckdb::FunctionBinder(context).BindAggregateFunction(function, std::move(arguments));
}

// Works on copies of one aggregate's expressions, and changes the plan only if all of them fit.
class AggregateRewriter {
 public:
  AggregateRewriter(duckdb::OptimizerExtensionInput& input, duckdb::LogicalAggregate& aggregate)
      : input_(input), aggregate_(aggregate) {}

  void Run() {
    if (!FindScan() || !TakeFilters()) return;
    table_ = input_.optimizer.binder.GenerateTableIndex();
    duckdb::vector<Formula> groups;
    for (const Formula& group : aggregate_.groups) {
      Formula& copy = groups.emplace_back(OfScan(*group));
      if (copy->IsVolatile() || !TakeKeys(copy)) return;
    }
    if (!groups.empty() && answer_->keys.empty()) return;
    duckdb::vector<Formula> totals(aggregate_.expressions.size());
    // In the order of the scan's columns.
    for (const char* name : {"count_star", "min", "max"}) {
      for (size_t i = 0; i < totals.size(); ++i) {
        const auto& call = aggregate_.expressions[i]->Cast<duckdb::BoundAggregateExpression>();
        if (call.Function().GetName() == name) totals[i] = TakeTotal(call);
      }
    }
    if (!std::ranges::all_of(totals, [](const Formula& total) { return total != nullptr; })) return;
    if (!groups.empty()) Counts();
    if (types_.empty()) return;
    aggregate_.groups = std::move(groups);
    aggregate_.expressions = std::move(totals);
    aggregate_.children[0] = MakeScan();
    aggregate_.ResolveOperatorTypes();
  }

 private:
  bool FindScan() {
    using enum duckdb::LogicalOperatorType;
    duckdb::LogicalOperator* node = aggregate_.children[0].get();
    for (; node->type == LOGICAL_PROJECTION || node->type == LOGICAL_FILTER;
         node = node->children[0].get()) {
      (node->type == LOGICAL_FILTER ? filters_ : projections_).push_back(node);
    }
    const BoundScan* scan = ScanOf(*node);
    if (scan == nullptr || !scan->source->options.prune) return false;
    get_ = &node->Cast<duckdb::LogicalGet>();
    fields_ = scan->FieldsOf(get_->GetColumnIds());
    answer_ = duckdb::make_uniq<AggregateScan>(*scan);
    answer_->totals.count = false;
    // A join above would prune the files.
    return !get_->dynamic_filters;
  }

  // The same, in terms of the scan's columns.
  Formula OfScan(const duckdb::Expression& expression) const {
    Formula copy = expression.Copy();
    duckdb::ExpressionIterator::VisitExpressionMutable<duckdb::BoundColumnRefExpression>(
        copy, [&](duckdb::BoundColumnRefExpression& column, Formula& place) {
          const duckdb::ColumnBinding binding = column.Binding();
          for (const duckdb::LogicalOperator* node : projections_) {
            const auto& projection = node->Cast<duckdb::LogicalProjection>();
            if (projection.table_index != binding.table_index) continue;
            place = OfScan(projection.GetExpression(binding));
          }
        });
    return copy;
  }

  bool TakeFilters() {
    const duckdb::vector<duckdb::idx_t> every_column;
    const ScanFilters pushed(answer_->scan, {get_->bind_data.get(), get_->GetColumnIds(),
                                             every_column, &get_->table_filters});
    if (!pushed.row_tests().empty()) return false;
    Expression& all = answer_->filter = pushed.filter();
    for (const duckdb::LogicalOperator* filter : filters_) {
      for (const Formula& condition : filter->expressions) {
        const std::optional<Expression> ours = Translate(*OfScan(*condition), fields_);
        if (!ours) return false;
        all = all && *ours;
      }
    }
    return all.status().ok();
  }

  // The name of a column that the library and DuckDB compare alike.
  std::optional<std::string> NameOf(const duckdb::Expression& expression) const {
    const std::optional<NamedColumn> column = TranslateColumn(expression, fields_);
    if (!column || column->field->type()->num_fields() > 0 ||
        column->field->type()->id() == arrow::Type::STRUCT ||
        column->field->type()->id() == arrow::Type::NA || !ExtensionName(*column->field).empty()) {
      return std::nullopt;
    }
    return column->name;
  }

  Formula AddColumn(const std::string& name, const duckdb::LogicalType& type) {
    names_.emplace_back(name);
    types_.push_back(type);
    return ColumnAt(types_.size() - 1);
  }

  Formula ColumnAt(size_t place) const {
    return duckdb::make_uniq<duckdb::BoundColumnRefExpression>(
        names_[place], types_[place],
        duckdb::ColumnBinding(table_, duckdb::ProjectionIndex(place)));
  }

  Formula Counts() {
    if (!std::exchange(answer_->totals.count, true))
      AddColumn("count", duckdb::LogicalType::BIGINT);
    return ColumnAt(answer_->keys.size());
  }

  // Any function of the keys is as constant within a file as they are.
  bool TakeKeys(Formula& formula) {
    const std::optional<DateCall> call = DateCallOf(input_.context, *formula);
    const bool has_period = call && NameOf(**call->input);
    Formula& column = has_period ? *call->input : formula;
    if (const std::optional<std::string> name = NameOf(*column)) {
      answer_->keys.push_back({*name, has_period ? std::optional(call->period) : std::nullopt});
      column = AddColumn(*name, column->GetReturnType());
      return true;
    }
    bool fits = formula->GetExpressionClass() != duckdb::ExpressionClass::BOUND_COLUMN_REF;
    duckdb::ExpressionIterator::EnumerateChildren(
        *formula, [&](Formula& part) { fits = fits && TakeKeys(part); });
    return fits;
  }

  // Null where it needs the rows.
  Formula TakeTotal(const duckdb::BoundAggregateExpression& call) {
    if (call.GetFilter() || call.GetOrderBys() ||
        call.StateExportMode() != duckdb::AggregateStateExportMode::NONE) {
      return nullptr;
    }
    if (call.GetChildren().empty()) return AddUp(input_.context, Counts());
    if (!aggregate_.groups.empty() || call.GetChildren().size() != 1) return nullptr;
    const std::optional<std::string> name = NameOf(*OfScan(*call.GetChildren()[0]));
    if (!name) return nullptr;
    (call.Function().GetName() == "min" ? answer_->totals.min : answer_->totals.max)
        .push_back(*name);
    Formula copy = call.Copy();
    Formula& argument = copy->Cast<duckdb::BoundAggregateExpression>().GetChildrenMutable()[0];
    argument = AddColumn(*name, argument->GetReturnType());
    return copy;
  }

  duckdb::unique_ptr<duckdb::LogicalOperator> MakeScan() {
    auto get = duckdb::make_uniq<duckdb::LogicalGet>(
        table_, duckdb::BoundTableFunction(AggregateScanFunction()), std::move(answer_), types_,
        names_);
    for (size_t i = 0; i < types_.size(); ++i) get->AddColumnId(i);
    get->SetEstimatedCardinality(get_->estimated_cardinality);
    return get;
  }

  duckdb::OptimizerExtensionInput& input_;
  duckdb::LogicalAggregate& aggregate_;
  // What stands below it.
  std::vector<const duckdb::LogicalOperator*> projections_;
  std::vector<const duckdb::LogicalOperator*> filters_;
  duckdb::LogicalGet* get_ = nullptr;
  arrow::FieldVector fields_;
  // What takes their place.
  duckdb::unique_ptr<AggregateScan> answer_;
  duckdb::TableIndex table_;
  duckdb::vector<duckdb::Identifier> names_;
  duckdb::vector<duckdb::LogicalType> types_;
};

}  // namespace

void AnswerAggregatesFromMetadata(duckdb::OptimizerExtensionInput& input,
                                  duckdb::LogicalOperator& plan) {
  for (const auto& child : plan.children) AnswerAggregatesFromMetadata(input, *child);
  if (plan.type != duckdb::LogicalOperatorType::LOGICAL_AGGREGATE_AND_GROUP_BY) return;
  AggregateRewriter(input, plan.Cast<duckdb::LogicalAggregate>()).Run();
}

}  // namespace calve::sql
