#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace calve::catalog {

/// Where a SQL catalog is kept. Calls block. Thread-safe.
class SqlDatabase {
 public:
  /// By column name in lower case, with null as empty.
  using Row = std::map<std::string, std::string>;

  virtual ~SqlDatabase() = default;

  /// For errors. It has no secret.
  virtual std::string name() const = 0;
  /// The name of the collation that compares bytes.
  virtual std::string_view bytewise() const = 0;
  /// `sql` calls the values $1, $2 and so on, and first mentions them in that order.
  virtual Result<std::vector<Row>> Query(const std::string& sql,
                                         const std::vector<std::string>& values) = 0;
};

using SqlDatabasePtr = std::shared_ptr<SqlDatabase>;
/// By libpq's keywords.
using PostgresOptions = std::map<std::string, std::string>;

}  // namespace calve::catalog

// The entries of the modules that `catalog/sqlite` and `catalog/postgres` make. Each connects.
extern "C" {
void calve_open_sqlite(const std::string& path,
                       calve::Result<calve::catalog::SqlDatabasePtr>& database);
void calve_open_postgres(const calve::catalog::PostgresOptions& options,
                         calve::Result<calve::catalog::SqlDatabasePtr>& database);
}
