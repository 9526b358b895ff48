#pragma once

#include <arrow/type_fwd.h>

#include <duckdb/common/identifier.hpp>
#include <duckdb/common/types.hpp>
#include <duckdb/common/vector.hpp>
#include <string>

namespace calve::sql {

/// Empty but for a variant, a geometry or a geography.
std::string ExtensionName(const arrow::Field& field);
bool IsVariant(const arrow::Field& field);
/// At any depth.
bool HasVariant(const arrow::Field& field);

/// Throws for a type that neither a scan nor a metadata table has.
duckdb::LogicalType DuckType(const arrow::Field& field);

/// As one part of a name that a scan takes.
std::string InQuotes(const std::string& name);

/// DuckDB ignores letter case, so a name that repeats but for that gets a suffix, such as `_1`.
duckdb::vector<duckdb::Identifier> DuckNames(const arrow::FieldVector& fields);

/// calve spells an offset as `+05:30`, and DuckDB as `GMT+05:30`. They agree on names.
std::string ToDuckZone(const std::string& zone);
std::string FromDuckZone(const std::string& zone);

}  // namespace calve::sql
