#include <sqlite3.h>

#include <system_error>
#include <utility>

#include "base/text.h"
#include "catalog/sql_database.h"

namespace calve::catalog {
namespace {

// How long to wait for a writer that holds the database's lock.
constexpr int kBusyMilliseconds = 30'000;

using Database = std::unique_ptr<sqlite3, decltype(&sqlite3_close)>;

// Each query opens the file anew, so a catalog holds no descriptor, and follows a replaced file.
class SqliteDatabase final : public SqlDatabase {
 public:
  explicit SqliteDatabase(std::string path) : path_(std::move(path)) {}

  std::string name() const override { return path_; }
  std::string_view bytewise() const override { return "BINARY"; }

  Result<Database> Connect() const {
    sqlite3* handle = nullptr;
    const int code = sqlite3_open_v2(path_.c_str(), &handle, SQLITE_OPEN_READONLY, nullptr);
    Database database(handle, sqlite3_close);
    if (code != SQLITE_OK) return Failure(handle);
    sqlite3_busy_timeout(handle, kBusyMilliseconds);
    return database;
  }

  Result<std::vector<Row>> Query(const std::string& sql,
                                 const std::vector<std::string>& values) override {
    ARROW_ASSIGN_OR_RAISE(const Database database, Connect());
    sqlite3_stmt* statement = nullptr;
    int code = sqlite3_prepare_v2(database.get(), sql.c_str(), -1, &statement, nullptr);
    const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> owner(statement,
                                                                           sqlite3_finalize);
    for (int i = 0; code == SQLITE_OK && i < std::ssize(values); ++i) {
      code = sqlite3_bind_text64(statement, i + 1, values[i].data(), values[i].size(), nullptr,
                                 SQLITE_UTF8);
    }
    std::vector<Row> rows;
    if (code == SQLITE_OK) code = sqlite3_step(statement);
    for (; code == SQLITE_ROW; code = sqlite3_step(statement)) {
      Row& row = rows.emplace_back();
      for (int column = 0; column < sqlite3_column_count(statement); ++column) {
        const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement, column));
        row[AsciiLower(sqlite3_column_name(statement, column))] = text ? text : "";
      }
    }
    if (code == SQLITE_DONE) return rows;
    return Failure(database.get());
  }

 private:
  Status Failure(sqlite3* database) const {
    switch (sqlite3_errcode(database)) {
      case SQLITE_CANTOPEN:
        return Status::IOError(path_, ": the SQL catalog cannot be opened (",
                               std::generic_category().message(sqlite3_system_errno(database)),
                               "); check its uri, where sqlite:/// and an absolute path make four "
                               "slashes");
      case SQLITE_NOTADB:
        return Status::IOError(path_, ": this is no SQLite file; check the catalog's uri");
      case SQLITE_CORRUPT:
        return Status::IOError(path_, ": the SQL catalog's file is damaged; restore it");
      case SQLITE_BUSY:
        return Status::IOError(path_, ": a writer has kept the SQL catalog locked for ",
                               kBusyMilliseconds / 1000, " s; try again when it is done");
      case SQLITE_ERROR:
        return Status::IOError(path_,
                               ": this SQLite file is no Iceberg catalog, which has the tables "
                               "iceberg_tables and iceberg_namespace_properties; check the "
                               "catalog's uri");
      default:
        return Status::IOError(path_, ": the SQL catalog cannot be read (",
                               sqlite3_errmsg(database),
                               "); check the file, and the permissions of its folder");
    }
  }

  const std::string path_;
};

}  // namespace
}  // namespace calve::catalog

void calve_open_sqlite(const std::string& path,
                       calve::Result<calve::catalog::SqlDatabasePtr>& database) {
  const auto made = std::make_shared<calve::catalog::SqliteDatabase>(path);
  if (const calve::Status status = made->Connect().status(); status.ok()) {
    database = made;
  } else {
    database = status;
  }
}
