#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sqlite3.h>

#include <system_error>
#include <utility>

#include "base/text.h"
#include "catalog/catalog.h"
#include "io/uri.h"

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

std::string Dotted(const Namespace& levels) { return fmt::to_string(fmt::join(levels, ".")); }

// Each query opens the file anew, so a catalog holds no descriptor, and follows a replaced file.
class SqlCatalog final : public Catalog {
 public:
  SqlCatalog(std::string name, std::string path) : name_(std::move(name)), path_(std::move(path)) {}

  Result<Database> Connect() const {
    sqlite3* handle = nullptr;
    const int code = sqlite3_open_v2(path_.c_str(), &handle, SQLITE_OPEN_READONLY, nullptr);
    Database database(handle, sqlite3_close);
    if (code != SQLITE_OK) return Failure(handle);
    sqlite3_busy_timeout(handle, kBusyMilliseconds);
    return database;
  }

  Result<CatalogEntry> Load(const TableName& table, const SharedMetadata& /*shared*/) override {
    ARROW_ASSIGN_OR_RAISE(
        std::vector<Row> rows,
        Query("SELECT * FROM iceberg_tables WHERE catalog_name = ?1 AND table_namespace = ?2 "
              "AND table_name = ?3",
              {name_, Dotted(table.levels), table.name}));
    if (rows.empty()) return Missing("table " + table.ToString());
    if (IsView(rows.front())) return RefuseView(table.ToString());
    CatalogEntry entry{rows.front()["metadata_location"]};
    if (!entry.metadata_location.empty()) return entry;
    return Status::Invalid(path_, ": ", table.ToString(), " has no metadata location");
  }

  // A namespace is there if it or one below it has a table or a property.
  Result<std::vector<Namespace>> Namespaces(const Namespace& parent) override {
    const auto within = [&](std::string_view column, std::string_view table) {
      // A slash is the character after a dot. A range can use the primary key.
      const std::string range = fmt::format("{0} >= ?2 AND {0} < ?2 || '/'", column);
      return fmt::format("SELECT {} AS name FROM {} WHERE catalog_name = ?1 AND {}", column, table,
                         parent.empty() ? "?2 = ''" : range);
    };
    const std::string dotted = Dotted(parent);
    ARROW_ASSIGN_OR_RAISE(std::vector<Row> rows,
                          Query(within("table_namespace", "iceberg_tables") + " UNION " +
                                    within("namespace", "iceberg_namespace_properties"),
                                {name_, dotted}));
    const std::string prefix = parent.empty() ? "" : dotted + '.';
    std::vector<Namespace> below;
    bool is_there = false;
    for (Row& row : rows) {
      const std::string& name = row["name"];
      is_there |= name == dotted;
      if (name == dotted || !name.starts_with(prefix)) continue;
      below.push_back(parent);
      below.back().push_back(
          name.substr(prefix.size(), name.find('.', prefix.size()) - prefix.size()));
    }
    if (is_there || !below.empty()) return below;
    if (!parent.empty()) return Missing("namespace " + FormatNamespace(parent));
    ARROW_ASSIGN_OR_RAISE(const std::vector<std::string> others, OtherCatalogs());
    if (others.empty()) return below;
    return Missing("namespace");
  }

  Result<std::vector<std::string>> Tables(const Namespace& levels) override {
    ARROW_ASSIGN_OR_RAISE(
        std::vector<Row> rows,
        Query("SELECT * FROM iceberg_tables WHERE catalog_name = ?1 AND table_namespace = ?2",
              {name_, Dotted(levels)}));
    if (rows.empty()) ARROW_RETURN_NOT_OK(Namespaces(levels));
    std::vector<std::string> names;
    for (Row& row : rows) {
      if (!IsView(row)) names.push_back(row["table_name"]);
    }
    return names;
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

  // One file may hold several catalogs, and the wrong name is an easy mistake.
  Result<std::vector<std::string>> OtherCatalogs() {
    ARROW_ASSIGN_OR_RAISE(
        std::vector<Row> rows,
        Query("SELECT DISTINCT catalog_name FROM iceberg_tables WHERE catalog_name != ?1",
              {name_}));
    std::vector<std::string> others;
    others.reserve(rows.size());
    for (Row& row : rows) others.push_back(row["catalog_name"]);
    return others;
  }

  Status Missing(const std::string& what) {
    ARROW_ASSIGN_OR_RAISE(const std::vector<std::string> others, OtherCatalogs());
    const std::string remedy =
        others.empty()
            ? std::string(kHowToList)
            : fmt::format("the catalog option chooses another of the file's catalogs: {}",
                          fmt::join(others, ", "));
    return NotInCatalog(
        fmt::format("{}: the catalog '{}' has no {}; {}", path_, name_, what, remedy));
  }

  Result<std::vector<Row>> Query(const std::string& sql, const std::vector<std::string>& values) {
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

  const std::string name_;
  const std::string path_;
};

Result<CatalogPtr> OpenDatabase(const CatalogConfig& config) {
  ARROW_ASSIGN_OR_RAISE(const std::string path, DatabasePath(config.settings.Text({"uri"})));
  auto catalog = std::make_shared<SqlCatalog>(config.name, io::Absolute(path));
  ARROW_RETURN_NOT_OK(catalog->Connect());
  return catalog;
}

}  // namespace
}  // namespace calve::catalog

void calve_open_sql_catalog(const calve::catalog::CatalogConfig& config,
                            calve::Result<calve::catalog::CatalogPtr>& catalog) {
  catalog = calve::catalog::OpenDatabase(config);
}
