#pragma once

#include "sql/host.h"

namespace duckdb {
class DatabaseInstance;
}

namespace calve::sql {

/// Adds `calve_scan` and the other table functions. `host` must outlive the database.
void RegisterFunctions(duckdb::DatabaseInstance& database, Host& host);

}  // namespace calve::sql
