#pragma once

#include <arrow/type_fwd.h>

#include <optional>
#include <string>

namespace duckdb {
class Expression;
}

namespace calve::sql {

/// A condition of DuckDB's as filter text that is true, false or null for the very same rows; or
/// nothing, where the text has no form for it. It may still hold a constant that a scan refuses,
/// such as the date `infinity`.
///
/// A column reference is a place in `columns`, where a null pointer stands for no real column.
std::optional<std::string> FilterText(const duckdb::Expression& condition,
                                      const arrow::FieldVector& columns);

}  // namespace calve::sql
