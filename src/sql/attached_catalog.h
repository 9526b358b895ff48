#pragma once

#include <duckdb/catalog/catalog.hpp>
#include <memory>
#include <optional>
#include <string>

#include "sql/tables.h"

// `ATTACH ... (TYPE calve)`: an Iceberg catalog as one of DuckDB's, for reading.
namespace calve::sql {

/// Null unless a database of this name is an Iceberg catalog.
std::shared_ptr<Lake> LakeNamed(duckdb::ClientContext& context, const std::string& database);

/// In an attached catalog for `database.namespace.table`, and else the name as it is.
Address AddressOf(duckdb::ClientContext& context, const std::string& name);

/// Attaches the catalog that the database's own storage options name, if they name one, and gives
/// the name that it has there. It is not asked anything yet.
std::optional<std::string> AttachConfiguredCatalog(duckdb::ClientContext& context);

/// What the look-up's AT clause, if any, chooses.
Travel TravelOf(duckdb::ClientContext& context, const duckdb::EntryLookupInfo& lookup);

}  // namespace calve::sql
