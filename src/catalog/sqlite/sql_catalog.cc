#include <arrow/util/string.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sqlite3.h>

#include <utility>

#include "base/text.h"
#include "catalog/catalog.h"

namespace calve::catalog {
namespace {

// How long to wait for a writer that holds the database's lock.
constexpr int kBusyMilliseconds = 30'000;

using Database = std::unique_ptr<sqlite3, decltype(&sqlite3_close)>;
// By column name in lower case, with null as empty. The first schema has no iceberg_type.
using Row = Properties;

Result<std::string> DatabasePath(const std::string& uri) {
  for (const std::string_view scheme :
       {"sqlite:///", "sqlite+pysqlite:///", "jdbc:sqlite:file:", "jdbc:sqlite:"}) {
    if (!uri.starts_with(scheme)) continue;
    std::string path = uri.substr(scheme.size(), uri.find('?') - scheme.size());
    if (!path.empty() && path != ":memory:") return path;
  }
  // The uri is not quoted, as it may hold a password.
  return Status::NotImplemented(
      "a SQL catalog is supported only in a SQLite file, with a uri like sqlite:///PATH or "
      "jdbc:sqlite:PATH; for PostgreSQL or MySQL, give the table's metadata file instead");
}

bool IsView(Row& row) { return row["iceberg_type"] == "VIEW"; }

class SqlCatalog final : public Catalog {
 public:
  SqlCatalog(std::string name, std::string path, Database database)
      : name_(std::move(name)), path_(std::move(path)), database_(std::move(database)) {}

  Result<CatalogEntry> Load(const TableName& table) override {
    ARROW_ASSIGN_OR_RAISE(
        std::vector<Row> rows,
        Query("SELECT * FROM iceberg_tables WHERE catalog_name = ?1 AND table_namespace = ?2 "
              "AND table_name = ?3",
              {name_, fmt::to_string(fmt::join(table.levels, ".")), table.name}));
    if (rows.empty()) return Missing("table " + table.ToString());
    if (IsView(rows.front())) return RefuseView(table.ToString());
    CatalogEntry entry{rows.front()["metadata_location"]};
    if (!entry.metadata_location.empty()) return entry;
    return Status::Invalid(path_, ": ", table.ToString(), " has no metadata location");
  }

  Result<std::vector<TableName>> List(const Namespace& levels) override {
    const std::vector<std::string> values = {name_, fmt::to_string(fmt::join(levels, "."))};
    const auto within = [&](std::string_view table, std::string_view column) {
      return Query(fmt::format("SELECT * FROM {} WHERE catalog_name = ?1 AND (?2 = '' OR "
                               "instr({} || '.', ?2 || '.') = 1)",
                               table, column),
                   values);
    };
    ARROW_ASSIGN_OR_RAISE(std::vector<Row> rows, within("iceberg_tables", "table_namespace"));
    if (rows.empty()) {
      ARROW_ASSIGN_OR_RAISE(const auto known, within("iceberg_namespace_properties", "namespace"));
      if (known.empty()) {
        return Missing(levels.empty() ? "namespace" : "namespace " + FormatNamespace(levels));
      }
    }
    std::vector<TableName> tables;
    for (Row& row : rows) {
      if (IsView(row)) continue;
      const auto parts = arrow::internal::SplitString(row["table_namespace"], '.');
      tables.push_back({{parts.begin(), parts.end()}, row["table_name"]});
    }
    return tables;
  }

 private:
  // One file may hold several catalogs, and the wrong name is an easy mistake.
  Status Missing(const std::string& what) {
    ARROW_ASSIGN_OR_RAISE(
        std::vector<Row> rows,
        Query("SELECT DISTINCT catalog_name FROM iceberg_tables WHERE catalog_name != ?1",
              {name_}));
    std::vector<std::string> others;
    others.reserve(rows.size());
    for (Row& row : rows) others.push_back(row["catalog_name"]);
    const std::string remedy =
        others.empty()
            ? std::string(kHowToList)
            : fmt::format("the catalog option chooses another of the file's catalogs: {}",
                          fmt::join(others, ", "));
    return io::NotFound(
        fmt::format("{}: the catalog '{}' has no {}; {}", path_, name_, what, remedy));
  }

  Result<std::vector<Row>> Query(const std::string& sql, const std::vector<std::string>& values) {
    sqlite3_stmt* statement = nullptr;
    int code = sqlite3_prepare_v2(database_.get(), sql.c_str(), -1, &statement, nullptr);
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
    return Status::IOError(path_,
                           ": cannot be read as a SQL catalog: ", sqlite3_errmsg(database_.get()));
  }

  const std::string name_;
  const std::string path_;
  const Database database_;
};

Result<CatalogPtr> OpenDatabase(const CatalogConfig& config) {
  ARROW_ASSIGN_OR_RAISE(std::string path, DatabasePath(config.settings.Text({"uri"})));
  sqlite3* handle = nullptr;
  const int code = sqlite3_open_v2(path.c_str(), &handle, SQLITE_OPEN_READONLY, nullptr);
  Database database(handle, sqlite3_close);
  if (code != SQLITE_OK) {
    return Status::IOError(path, ": ", sqlite3_errstr(code),
                           "; check the catalog's uri, where sqlite:/// and an absolute path make "
                           "four slashes");
  }
  sqlite3_busy_timeout(handle, kBusyMilliseconds);
  return std::make_unique<SqlCatalog>(config.name, std::move(path), std::move(database));
}

}  // namespace
}  // namespace calve::catalog

void calve_open_sql_catalog(const calve::catalog::CatalogConfig& config,
                            calve::Result<calve::catalog::CatalogPtr>& catalog) {
  catalog = calve::catalog::OpenDatabase(config);
}
