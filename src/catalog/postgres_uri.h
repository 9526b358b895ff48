#pragma once

#include "catalog/sql_database.h"
#include "io/remote/settings.h"

namespace calve::catalog {

/// Whether `uri` is SQLAlchemy's, libpq's or JDBC's for PostgreSQL.
bool IsPostgresUri(std::string_view uri);

/// From `uri`, which must be one of those, and the `jdbc.*` settings. A failure quotes no value.
Result<PostgresOptions> ParsePostgresOptions(const io::Settings& settings);

}  // namespace calve::catalog
