#pragma once

#include <duckdb/planner/logical_operator.hpp>

namespace calve::sql {

/// Tells each scan of a final plan which paths of its variants are used, and what it can do for the
/// conditions right above it that `Translate` has no filter for. It changes those conditions, so it
/// comes after whatever reads them.
void HintColumns(duckdb::ClientContext& context, duckdb::LogicalOperator& plan);

}  // namespace calve::sql
