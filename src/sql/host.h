#pragma once

#include <memory>

#include "calve/options.h"
#include "sql/executions.h"
#include "sql/tables.h"

namespace calve::sql {

/// What a session lends to the functions that it registers with DuckDB. It outlives the database.
struct Host {
  Tables tables;
  /// With the number of threads filled in.
  const ReadOptions read;

  // Of the current statement. They change only between statements.
  std::shared_ptr<Executions> executions;
  bool has_at_clause = false;
};

}  // namespace calve::sql
