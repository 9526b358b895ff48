#pragma once

#include <duckdb/planner/logical_operator.hpp>

namespace calve::sql {

/// Brings the manifests of a plan's small tables into the cache, all at once. DuckDB starts its
/// scans one after another, and each would wait for its own. Blocks for a second at most, and
/// leaves failures to the scans.
void PrefetchManifests(duckdb::LogicalOperator& plan);

}  // namespace calve::sql
