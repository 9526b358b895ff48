#pragma once

#include "sql/tables.h"

namespace duckdb {
class ClientContext;
class SQLStatement;
}  // namespace duckdb

namespace calve::sql {

/// Throws if the statement would change an Iceberg table. DuckDB would say that there is no such
/// table, or make one of its own in its place.
void RefuseWrite(duckdb::SQLStatement& statement, duckdb::ClientContext& context, Tables& tables);

}  // namespace calve::sql
