#pragma once

#include <duckdb/planner/expression.hpp>
#include <duckdb/planner/logical_operator.hpp>
#include <optional>

#include "calve/period.h"

namespace calve::sql {

/// A call of DuckDB's whose result is the same throughout each period of its input.
struct DateCall {
  /// Of type DATE, TIMESTAMP or TIMESTAMPTZ. It points into the call.
  duckdb::unique_ptr<duckdb::Expression>* input;
  Period period;
  /// Whether the result is the start of the period, or the number of a year.
  bool rises;
};

std::optional<DateCall> DateCallOf(duckdb::ClientContext& context, duckdb::Expression& expression);

/// The session's zone by DuckDB's own rules, which may differ from the system's. For one thread at
/// a time, while `context` lives.
UtcOffset SessionZone(duckdb::ClientContext& context);

/// Replaces each comparison of such a call of a scan's column with the ranges that pass it.
void TurnDateTestsIntoRanges(duckdb::ClientContext& context, duckdb::LogicalOperator& plan);

}  // namespace calve::sql
