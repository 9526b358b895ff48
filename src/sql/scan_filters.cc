#include "sql/scan_filters.h"

#include <algorithm>
#include <duckdb/planner/expression/bound_columnref_expression.hpp>
#include <duckdb/planner/expression/bound_conjunction_expression.hpp>
#include <duckdb/planner/expression/bound_reference_expression.hpp>
#include <duckdb/planner/filter/conjunction_filter.hpp>

#include "sql/filter_text.h"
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

void AddConjunct(std::string& text, const std::string& conjunct) {
  text += (text.empty() ? "" : " AND ") + conjunct;
}

}  // namespace

ScanFilters::ScanFilters(const BoundScan& scan, const duckdb::TableFunctionInitInput& input)
    : source_(*scan.source),
      fields_(scan.FieldsOf(input.column_indexes)),
      read_columns_(fields_.size()) {
  if (input.filters) {
    for (const auto& [column, filter] : input.filters->filters) Add(column, *filter);
  }
  for (const std::string& condition : scan.conditions) {
    if (IsAccepted(condition)) AddConjunct(text_, condition);
  }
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
      changing_.emplace_back(column, &filter);
      return;
    }
    if (optional.child_filter->filter_type == TableFilterType::BLOOM_FILTER) {
      bloom_filters_.emplace_back(column, &optional);
      read_columns_[column] = true;
      return;
    }
  }
  if (const auto text = TextOf(column, filter); text && IsAccepted(*text)) {
    AddConjunct(text_, *text);
  } else if (!is_optional) {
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

std::optional<std::string> ScanFilters::TextOf(size_t column, const TableFilter& filter) const {
  const duckdb::BoundColumnRefExpression reference(DuckType(*fields_[column]), {0, column});
  return FilterText(*filter.ToExpression(reference), fields_);
}

bool ScanFilters::IsAccepted(const std::string& text) const {
  ScanOptions options = source_.options;
  options.columns.emplace();
  options.filter = text;
  return source_.table.NewScan(options).ok();
}

std::string ScanFilters::StillNeeded() const {
  std::string needed;
  for (const auto& [column, filter] : changing_) {
    if (const auto text = TextOf(column, *filter)) AddConjunct(needed, *text);
  }
  return needed;
}

}  // namespace calve::sql
