#pragma once

#include "sql/host.h"

namespace duckdb {
class ClientContext;
class SQLStatement;
}  // namespace duckdb

// From the names in a statement to tables.
namespace calve::sql {

/// A table's name in a query: all of it, the part before its last dot, and the part after.
struct Name {
  Name(const std::string& catalog, const std::string& schema, const std::string& table);

  bool IsPath() const { return parent.empty() && last.find('/') != std::string::npos; }
  bool MayBeInCatalog() const;
  bool EndsInMetadataTable() const;

  std::string parent;
  std::string full;
  std::string last;
};

/// Has DuckDB ask `host`, which must outlive the database, for each table that it does not know.
void RegisterNames(duckdb::DBConfig& config, Host& host);

/// Starts to open and plan the statement's tables, all at once; DuckDB would ask for them in turn.
/// A table that this misses, as one behind a view, is opened when DuckDB does ask.
void OpenNamedTables(duckdb::SQLStatement& statement, Tables& tables);

/// Whether the text has DuckDB's `AT (...)` after a table, which it can drop in silence for a
/// table that is not its own.
bool HasAtClause(const std::string& statement);

/// Throws if the statement would change an Iceberg table. DuckDB would say that there is no such
/// table, or make one of its own in its place.
void RefuseWrite(duckdb::SQLStatement& statement, duckdb::ClientContext& context, Tables& tables);

}  // namespace calve::sql
