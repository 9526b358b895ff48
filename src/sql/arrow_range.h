#pragma once

#include <duckdb/common/types/vector.hpp>
#include <string>

namespace calve::sql {

/// Throws if a result's column has, at any depth, a value that its Arrow type cannot hold. DuckDB
/// would hand over the bits, which then mean another value.
void CheckArrowRange(duckdb::Vector& column, duckdb::idx_t count, const std::string& name);

}  // namespace calve::sql
