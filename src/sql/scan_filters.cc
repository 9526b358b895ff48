#include "sql/scan_filters.h"

#include <algorithm>
#include <duckdb/planner/expression/bound_columnref_expression.hpp>
#include <duckdb/planner/expression/bound_conjunction_expression.hpp>
#include <duckdb/planner/expression/bound_constant_expression.hpp>
#include <duckdb/planner/expression/bound_function_expression.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/filter/table_filter_functions.hpp>
#include <duckdb/planner/table_filter_set.hpp>

#include "sql/translate.h"
#include "sql/types.h"

namespace calve::sql {
namespace {

using duckdb::ExpressionFilter;
using Condition = duckdb::unique_ptr<duckdb::Expression>;

// False, with no change, where there is no conjunct or it is nested too deep.
bool AddConjunct(Expression& all, const std::optional<Expression>& conjunct) {
  if (!conjunct) return false;
  const Expression both = all && *conjunct;
  if (both.status().ok()) all = both;
  return both.status().ok();
}

// Puts a top-N's bound, as it is now, in place of the function that stands for it.
void FixBound(Condition& condition) {
  if (condition->GetExpressionClass() == duckdb::ExpressionClass::BOUND_FUNCTION) {
    const auto& call = condition->Cast<duckdb::BoundFunctionExpression>();
    if (call.Function().GetName() == duckdb::DynamicFilterScalarFun::NAME) {
      const auto& bound = call.BindInfo()->Cast<duckdb::DynamicFilterFunctionData>().filter_data;
      condition =
          bound && bound->initialized
              ? bound->ToExpression(*call.GetChildren()[0])
              : duckdb::make_uniq<duckdb::BoundConstantExpression>(duckdb::Value::BOOLEAN(true));
      return;
    }
  }
  duckdb::ExpressionIterator::EnumerateChildren(*condition, FixBound);
}

bool IsSetOfKeys(const duckdb::Expression& condition) {
  return ExpressionFilter::ContainsInternalFunction(condition,
                                                    duckdb::BloomFilterScalarFun::NAME) ||
         ExpressionFilter::ContainsInternalFunction(condition, duckdb::PrefixRangeScalarFun::NAME);
}

}  // namespace

ScanFilters::ScanFilters(const BoundScan& scan, const duckdb::TableFunctionInitInput& input)
    : fields_(scan.FieldsOf(input.column_indexes)), filter_(scan.source->options.filter) {
  if (input.filters) {
    // Those on several columns go only to DuckDB's own tables.
    for (const auto& entry : *input.filters) {
      Add(entry.GetIndex(), *entry.Filter().Cast<ExpressionFilter>().expr, /*is_optional=*/false);
    }
  }
  for (const Expression& condition : scan.conditions)
    has_every_condition_ &= AddConjunct(filter_, condition);
  // Last, so that they see only the rows that cheaper tests leave.
  for (const std::shared_ptr<LentTest>& test : scan.tests) {
    const bool is_applied = AddConjunct(filter_, *lent_.emplace_back(LentTest::Start(test)));
    if (is_applied) test->NoteApplied();
  }
}

void ScanFilters::Add(size_t column, const duckdb::Expression& condition, bool is_optional) {
  if (condition.GetExpressionType() == duckdb::ExpressionType::CONJUNCTION_AND) {
    for (const auto& part : condition.Cast<duckdb::BoundConjunctionExpression>().GetChildren()) {
      Add(column, *part, is_optional);
    }
    return;
  }
  const auto test_rows = [&] {
    row_tests_.push_back({column, duckdb::make_uniq<ExpressionFilter>(condition.Copy())});
  };
  // With its wrapper, which turns it off while it passes most rows.
  if (IsSetOfKeys(condition)) return test_rows();
  if (const auto inner = ExpressionFilter::GetOptionalFilterChild(condition)) {
    return Add(column, *inner, /*is_optional=*/true);
  }
  if (is_optional &&
      ExpressionFilter::ContainsInternalFunction(condition, duckdb::DynamicFilterScalarFun::NAME)) {
    changing_.push_back({column, &condition});
    return;
  }
  // A join may give its range twice: see the plan's hints.
  const auto is_same = [&](const auto& other) {
    return other.first == column && other.second->Equals(condition);
  };
  if (std::ranges::any_of(translated_, is_same)) return;
  if (AddConjunct(filter_, TranslateOn(column, condition))) {
    translated_.emplace_back(column, &condition);
  } else if (!is_optional) {
    test_rows();
  }
}

bool ScanFilters::Reads(size_t column) const {
  return std::ranges::count(row_tests_, column, &RowTest::column) > 0;
}

std::optional<Expression> ScanFilters::TranslateOn(size_t column,
                                                   const duckdb::Expression& condition) const {
  const duckdb::BoundColumnRefExpression reference(
      DuckType(*fields_[column]), {duckdb::TableIndex(0), duckdb::ProjectionIndex(column)});
  Condition named = condition.Copy();
  ExpressionFilter::ReplaceExpressionRecursive(named, reference);
  return Translate(*named, fields_);
}

std::optional<Expression> ScanFilters::Tightened() {
  bool has_changed = false;
  for (Changing& top : changing_) {
    Condition now = top.condition->Copy();
    FixBound(now);
    if (top.last_seen && now->Equals(*top.last_seen)) continue;
    top.last_seen = std::move(now);
    has_changed = true;
  }
  if (!has_changed) return std::nullopt;
  Expression needed;
  for (const Changing& top : changing_)
    AddConjunct(needed, TranslateOn(top.column, *top.last_seen));
  return needed;
}

}  // namespace calve::sql
