#pragma once

#include <optional>

#include "sql/column_paths.h"

namespace calve::sql {

/// A filter that keeps at least the rows which pass a condition on variants' paths; or nothing.
///
/// To DuckDB a variant is JSON, and `->>` gives text whatever the path holds. To a scan, a number
/// is no string. So each filter has a test for the kind of value that the condition is meant for,
/// and keeps all values of the other kinds that could pass.
std::optional<Expression> CoverPaths(const duckdb::Expression& condition,
                                     const PathOfBinding& columns);

Expression HoldsOtherThanString(const Expression::Column& path);

}  // namespace calve::sql
