#include "sql/scan_filters.h"

#include <algorithm>
#include <duckdb/planner/expression/bound_columnref_expression.hpp>
#include <duckdb/planner/expression/bound_conjunction_expression.hpp>
#include <duckdb/planner/expression/bound_reference_expression.hpp>
#include <duckdb/planner/filter/conjunction_filter.hpp>

#include "sql/translate.h"
#include "sql/types.h"

namespace calve::sql {
namespace {

using duckdb::TableFilter;
using duckdb::TableFilterType;

// A top-N's filter, alone or beside a test for the nulls that sort first.
bool Changes(const TableFilter& filter) {
  if (filter.filter_type == TableFilterType::CONJUNCTION_OR) {
    return std::ranges::any_of(filter.Cast<duckdb::ConjunctionOrFilter>().child_filters,
                               [](const auto& child) { return Changes(*child); });
  }
  return filter.filter_type == TableFilterType::DYNAMIC_FILTER;
}

// False, with no change, where there is no conjunct or it is nested too deep.
bool AddConjunct(Expression& all, const std::optional<Expression>& conjunct) {
  if (!conjunct) return false;
  const Expression both = all && *conjunct;
  if (both.status().ok()) all = both;
  return both.status().ok();
}

}  // namespace

ScanFilters::ScanFilters(const BoundScan& scan, const duckdb::TableFunctionInitInput& input)
    : fields_(scan.FieldsOf(input.column_indexes)), read_columns_(fields_.size()) {
  if (input.filters) {
    for (const auto& [column, filter] : input.filters->filters) Add(column, *filter);
  }
  for (const Expression& condition : scan.conditions) AddConjunct(filter_, condition);
}

void ScanFilters::Add(size_t column, const TableFilter& filter) {
  if (filter.filter_type == TableFilterType::CONJUNCTION_AND) {
    for (const auto& child : filter.Cast<duckdb::ConjunctionAndFilter>().child_filters) {
      Add(column, *child);
    }
    return;
  }
  const bool is_optional = filter.filter_type == TableFilterType::OPTIONAL_FILTER;
  if (is_optional) {
    const auto& optional = filter.Cast<duckdb::OptionalFilter>();
    if (Changes(*optional.child_filter)) {
      changing_.push_back({column, &filter});
      return;
    }
    if (optional.child_filter->filter_type == TableFilterType::BLOOM_FILTER) {
      bloom_filters_.emplace_back(column, &optional);
      read_columns_[column] = true;
      return;
    }
  }
  if (!AddConjunct(filter_, Translate(*ConditionOf(column, filter), fields_)) && !is_optional) {
    auto test =
        filter.ToExpression(duckdb::BoundReferenceExpression(DuckType(*fields_[column]), column));
    if (remainder_) {
      test = duckdb::make_uniq<duckdb::BoundConjunctionExpression>(
          duckdb::ExpressionType::CONJUNCTION_AND, std::move(remainder_), std::move(test));
    }
    remainder_ = std::move(test);
    read_columns_[column] = true;
  }
}

duckdb::unique_ptr<duckdb::Expression> ScanFilters::ConditionOf(size_t column,
                                                                const TableFilter& filter) const {
  return filter.ToExpression(
      duckdb::BoundColumnRefExpression(DuckType(*fields_[column]), {0, column}));
}

std::optional<Expression> ScanFilters::Tightened() {
  bool has_changed = false;
  for (Changing& top : changing_) {
    auto now = ConditionOf(top.column, *top.filter);
    if (top.last_seen && now->Equals(*top.last_seen)) continue;
    top.last_seen = std::move(now);
    has_changed = true;
  }
  if (!has_changed) return std::nullopt;
  Expression needed;
  for (const Changing& top : changing_) AddConjunct(needed, Translate(*top.last_seen, fields_));
  return needed;
}

}  // namespace calve::sql
