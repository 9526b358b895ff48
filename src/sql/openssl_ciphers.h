#pragma once

#include <duckdb/main/config.hpp>

namespace calve::sql {

/// Lets DuckDB encrypt what it spills, under a random key that it keeps in memory. On its own it
/// can do so only with an extension that it would have to download.
void LendCiphers(duckdb::DBConfig& config);

}  // namespace calve::sql
