#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "catalog/catalog.h"
#include "catalog/postgres_uri.h"
#include "catalog/sql_database.h"
#include "io/uri.h"
#include "runtime/module.h"

namespace calve::catalog {
namespace {

Result<SqlDatabasePtr> OpenSqlDatabase(const io::Settings& settings) {
  const std::string uri = settings.Text({"uri"});
  Result<SqlDatabasePtr> database;
  if (IsPostgresUri(uri)) {
    ARROW_ASSIGN_OR_RAISE(const PostgresOptions options, ParsePostgresOptions(settings));
    ARROW_ASSIGN_OR_RAISE(const auto open, CALVE_MODULE_FUNCTION("postgres", calve_open_postgres));
    open(options, database);
    return database;
  }
  for (const std::string_view scheme :
       {"sqlite:///", "sqlite+pysqlite:///", "jdbc:sqlite:file:", "jdbc:sqlite:"}) {
    if (!uri.starts_with(scheme)) continue;
    const std::string path = uri.substr(scheme.size(), uri.find('?') - scheme.size());
    if (path.empty() || path == ":memory:") break;
    ARROW_ASSIGN_OR_RAISE(const auto open, CALVE_MODULE_FUNCTION("sqlite", calve_open_sqlite));
    open(io::Absolute(path), database);
    return database;
  }
  // The uri is not quoted, as it may hold a password.
  return Status::NotImplemented(
      "a SQL catalog is supported only in PostgreSQL or a SQLite file, with a uri like "
      "postgresql://USER@HOST/DATABASE, sqlite:///PATH or JDBC's; for MySQL, give the table's "
      "metadata file instead");
}

// The first schema has no iceberg_type.
bool IsView(SqlDatabase::Row& row) { return row["iceberg_type"] == "VIEW"; }

std::string Dotted(const Namespace& levels) { return fmt::to_string(fmt::join(levels, ".")); }

// The tables that PyIceberg's SqlCatalog and Java's JdbcCatalog keep.
class SqlCatalog final : public Catalog {
 public:
  SqlCatalog(std::string name, SqlDatabasePtr database)
      : name_(std::move(name)), database_(std::move(database)) {}

  Result<CatalogEntry> Load(const TableName& table, const SharedMetadata& /*shared*/) override {
    ARROW_ASSIGN_OR_RAISE(
        std::vector<Row> rows,
        database_->Query(
            "SELECT * FROM iceberg_tables WHERE catalog_name = $1 AND table_namespace = $2 "
            "AND table_name = $3",
            {name_, Dotted(table.levels), table.name}));
    if (rows.empty()) return Missing("table " + table.ToString());
    if (IsView(rows.front())) return RefuseView(table.ToString());
    CatalogEntry entry{rows.front()["metadata_location"]};
    if (!entry.metadata_location.empty()) return entry;
    return Status::Invalid(database_->name(), ": ", table.ToString(), " has no metadata location");
  }

  // A namespace is there if it or one below it has a table or a property.
  Result<std::vector<Namespace>> Namespaces(const Namespace& parent) override {
    const auto within = [&](std::string_view column, std::string_view table) {
      // A slash is the character after a dot. A range can use the primary key.
      const std::string range = fmt::format("{0} COLLATE {1} >= $2 AND {0} COLLATE {1} < $2 || '/'",
                                            column, database_->bytewise());
      return fmt::format("SELECT {} AS name FROM {} WHERE catalog_name = $1 AND {}", column, table,
                         parent.empty() ? "$2 = ''" : range);
    };
    const std::string dotted = Dotted(parent);
    ARROW_ASSIGN_OR_RAISE(std::vector<Row> rows,
                          database_->Query(within("table_namespace", "iceberg_tables") + " UNION " +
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
        database_->Query(
            "SELECT * FROM iceberg_tables WHERE catalog_name = $1 AND table_namespace = $2",
            {name_, Dotted(levels)}));
    if (rows.empty()) ARROW_RETURN_NOT_OK(Namespaces(levels));
    std::vector<std::string> names;
    for (Row& row : rows) {
      if (!IsView(row)) names.push_back(row["table_name"]);
    }
    return names;
  }

 private:
  using Row = SqlDatabase::Row;

  // One database may hold several catalogs, and the wrong name is an easy mistake.
  Result<std::vector<std::string>> OtherCatalogs() {
    ARROW_ASSIGN_OR_RAISE(
        std::vector<Row> rows,
        database_->Query(
            "SELECT DISTINCT catalog_name FROM iceberg_tables WHERE catalog_name != $1", {name_}));
    std::vector<std::string> others;
    others.reserve(rows.size());
    for (Row& row : rows) others.push_back(row["catalog_name"]);
    return others;
  }

  Status Missing(const std::string& what) {
    ARROW_ASSIGN_OR_RAISE(const std::vector<std::string> others, OtherCatalogs());
    const std::string remedy =
        others.empty() ? std::string(kHowToList)
                       : fmt::format("the catalog option chooses another of its catalogs: {}",
                                     fmt::join(others, ", "));
    return NotInCatalog(
        fmt::format("{}: the catalog '{}' has no {}; {}", database_->name(), name_, what, remedy));
  }

  const std::string name_;
  const SqlDatabasePtr database_;
};

}  // namespace

Result<CatalogPtr> OpenSqlCatalog(const CatalogConfig& config) {
  ARROW_ASSIGN_OR_RAISE(SqlDatabasePtr database, OpenSqlDatabase(config.settings));
  return std::make_shared<SqlCatalog>(config.name, std::move(database));
}

}  // namespace calve::catalog
