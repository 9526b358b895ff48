#pragma once

#include <duckdb/function/table_function.hpp>

namespace calve::sql {

/// Sets the callbacks by which DuckDB runs a `BoundScan`. Each run is one reader, from which
/// DuckDB's threads pull, and so decode, for themselves.
void SetExecutionCallbacks(duckdb::TableFunction& function);

}  // namespace calve::sql
