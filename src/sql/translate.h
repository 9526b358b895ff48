#pragma once

#include <arrow/type_fwd.h>

#include <optional>
#include <string>

#include "calve/expression.h"

namespace duckdb {
class Expression;
class Value;
}  // namespace duckdb

namespace calve::sql {

/// Null unless the expression is a constant other than NULL. It points into the expression.
const duckdb::Value* ConstantOf(const duckdb::Expression& expression);

/// A condition of DuckDB's as a filter that is true, false or null for the very same rows, and that
/// a scan of these columns takes unless it is nested too deep; or nothing, where there is none.
///
/// A column reference is a place in `columns`, where a null pointer stands for no real column.
std::optional<Expression> Translate(const duckdb::Expression& condition,
                                    const arrow::FieldVector& columns);

struct NamedColumn {
  /// As `ScanOptions::columns` takes it.
  std::string name;
  /// It points into `columns`.
  const arrow::Field* field;
};

/// Nothing unless the expression is a column, or a field of a struct.
std::optional<NamedColumn> TranslateColumn(const duckdb::Expression& expression,
                                           const arrow::FieldVector& columns);

}  // namespace calve::sql
