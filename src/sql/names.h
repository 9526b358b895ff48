#pragma once

#include <string>
#include <vector>

#include "sql/tables.h"

namespace duckdb {
class ClientContext;
struct QualifiedName;
class SQLStatement;
}  // namespace duckdb

// From the names in a statement to tables.
namespace calve::sql {

/// A table's name in a query: all of it, the part before its last dot, and the part after.
struct Name {
  explicit Name(const duckdb::QualifiedName& name);

  bool IsPath() const { return parent.empty() && last.find('/') != std::string::npos; }
  bool MayBeInCatalog() const;
  bool EndsInMetadataTable() const;
  /// With the database first, if that or the one in use is an attached Iceberg catalog.
  std::optional<std::string> InAttachedCatalog(duckdb::ClientContext& context) const;

  std::vector<std::string> parts;
  std::string parent;
  std::string full;
  std::string last;
};

/// Lets this connection name the metadata tables of an attached catalog's tables.
void RegisterMetadataTableNames(duckdb::ClientContext& context);

/// Has this connection's database take each table that it does not know for an Iceberg table: one
/// that was given a name, one at a path, or one of the configured catalog.
void RegisterNames(duckdb::ClientContext& context);

/// Whether `RegisterNames` was called.
bool ResolvesNames(duckdb::ClientContext& context);

/// Starts to open and plan the statement's tables, all at once; DuckDB would ask for them in turn.
/// A table that this misses, as one behind a view, is opened when DuckDB does ask. Without a
/// context, it is for a database that is about to start and call `RegisterNames`.
void OpenNamedTables(duckdb::SQLStatement& statement, Tables& tables,
                     duckdb::ClientContext* context);

/// Throws if the statement would change an Iceberg table that `RegisterNames` resolves. DuckDB
/// would say that there is no such table, or make one of its own in its place.
void RefuseWrite(duckdb::SQLStatement& statement, duckdb::ClientContext& context, Tables& tables);

}  // namespace calve::sql
