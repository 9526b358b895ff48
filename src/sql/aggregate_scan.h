#pragma once

#include <duckdb/optimizer/optimizer_extension.hpp>

#include "calve/aggregate.h"
#include "sql/bound_scan.h"

namespace calve::sql {

/// Stands in a final plan for a `BoundScan` of which only counts and extremes are wanted. Its
/// columns are those of `CountGroups` where it has keys, and else those of `Aggregate`.
struct AggregateScan final : duckdb::TableFunctionData {
  explicit AggregateScan(const BoundScan& scan) : scan(scan) {}

  duckdb::unique_ptr<duckdb::FunctionData> Copy() const override {
    return duckdb::make_uniq<AggregateScan>(*this);
  }
  bool SupportStatementCache() const override { return false; }

  BoundScan scan;
  Expression filter;
  std::vector<GroupKey> keys;
  AggregateOptions totals;
};

/// Runs an `AggregateScan`.
duckdb::TableFunction AggregateScanFunction();

/// Puts one below each aggregate of the plan that it can serve.
void AnswerAggregatesFromMetadata(duckdb::OptimizerExtensionInput& input,
                                  duckdb::LogicalOperator& plan);

}  // namespace calve::sql
