#pragma once

#include <chrono>
#include <memory>

#include "calve/sql.h"
#include "sql/executions.h"

namespace duckdb {
class Connection;
class SQLStatement;
}  // namespace duckdb

namespace calve::sql {

/// Binds and plans a statement, which then runs as its result is read. The result must be closed
/// before the connection is used again; after that it holds nothing of DuckDB's. May throw.
arrow::Result<std::shared_ptr<SqlResult>> StartStatement(
    duckdb::Connection& connection, std::unique_ptr<duckdb::SQLStatement> statement,
    const SqlParameters& parameters, std::shared_ptr<Executions> executions,
    std::chrono::steady_clock::time_point started_at);

}  // namespace calve::sql
