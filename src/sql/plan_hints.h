#pragma once

namespace duckdb {
struct DBConfig;
}

namespace calve::sql {

/// Adds a last step to DuckDB's optimiser. It tells each scan of what stands right above it and
/// DuckDB does not push into a table function: limits, null tests, conditions on several columns.
/// Coming last, it cannot be undone by a step that copies or merges parts of the plan.
void RegisterPlanHints(duckdb::DBConfig& config);

}  // namespace calve::sql
