#pragma once

#include <arrow/type_fwd.h>

#include <optional>

#include "calve/expression.h"

namespace duckdb {
class Expression;
}

namespace calve::sql {

/// A condition of DuckDB's as a filter that is true, false or null for the very same rows, and that
/// a scan of these columns takes unless it is nested too deep; or nothing, where there is none.
///
/// A column reference is a place in `columns`, where a null pointer stands for no real column.
std::optional<Expression> Translate(const duckdb::Expression& condition,
                                    const arrow::FieldVector& columns);

}  // namespace calve::sql
