#include <duckdb/catalog/catalog.hpp>
#include <duckdb/main/client_context.hpp>
#include <duckdb/parser/parsed_data/create_index_info.hpp>
#include <duckdb/parser/parsed_data/create_table_info.hpp>
#include <duckdb/parser/statement/list.hpp>
#include <duckdb/parser/tableref/basetableref.hpp>
#include <duckdb/planner/binder.hpp>

#include "sql/names.h"

namespace calve::sql {
namespace {

using duckdb::CatalogType;
using duckdb::OnEntryNotFound;

struct Target {
  std::string catalog;
  std::string schema;
  std::string table;
  // The statement succeeds where there is no such table.
  bool may_be_absent = false;
};

std::optional<Target> TargetOf(const duckdb::TableRef& table) {
  if (table.type != duckdb::TableReferenceType::BASE_TABLE) return {};
  const auto& base = table.Cast<duckdb::BaseTableRef>();
  return Target{base.catalog_name, base.schema_name, base.table_name};
}

std::optional<Target> TargetOf(const duckdb::CreateInfo& info) {
  if (info.type == CatalogType::INDEX_ENTRY) {
    return Target{info.catalog, info.schema, info.Cast<duckdb::CreateIndexInfo>().table};
  }
  if (info.type != CatalogType::TABLE_ENTRY || info.temporary) return {};
  return Target{info.catalog, info.schema, info.Cast<duckdb::CreateTableInfo>().table,
                info.schema.empty()};
}

// Of DROP or ALTER.
template <typename Info>
std::optional<Target> TargetOf(const Info& info, CatalogType type) {
  if (type != CatalogType::TABLE_ENTRY) return {};
  return Target{info.catalog, info.schema, info.name,
                info.if_not_found == OnEntryNotFound::RETURN_NULL};
}

std::optional<Target> TargetOf(duckdb::SQLStatement& statement) {
  using enum duckdb::StatementType;
  switch (statement.type) {
    case EXPLAIN_STATEMENT:
      return TargetOf(*statement.Cast<duckdb::ExplainStatement>().stmt);
    case PREPARE_STATEMENT:
      return TargetOf(*statement.Cast<duckdb::PrepareStatement>().statement);
    case INSERT_STATEMENT: {
      const auto& insert = statement.Cast<duckdb::InsertStatement>();
      return Target{insert.catalog, insert.schema, insert.table};
    }
    case UPDATE_STATEMENT:
      return TargetOf(*statement.Cast<duckdb::UpdateStatement>().table);
    case DELETE_STATEMENT:
      return TargetOf(*statement.Cast<duckdb::DeleteStatement>().table);
    case MERGE_INTO_STATEMENT:
      return TargetOf(*statement.Cast<duckdb::MergeIntoStatement>().target);
    case COPY_STATEMENT: {
      const duckdb::CopyInfo& copy = *statement.Cast<duckdb::CopyStatement>().info;
      if (!copy.is_from) return {};
      return Target{copy.catalog, copy.schema, copy.table};
    }
    case CREATE_STATEMENT:
      return TargetOf(*statement.Cast<duckdb::CreateStatement>().info);
    case DROP_STATEMENT: {
      const duckdb::DropInfo& drop = *statement.Cast<duckdb::DropStatement>().info;
      return TargetOf(drop, drop.type);
    }
    case ALTER_STATEMENT: {
      const duckdb::AlterInfo& alter = *statement.Cast<duckdb::AlterStatement>().info;
      // A comment on a column has no type until it is bound.
      const bool is_on_column = alter.type == duckdb::AlterType::SET_COLUMN_COMMENT;
      return TargetOf(alter, is_on_column ? CatalogType::TABLE_ENTRY : alter.GetCatalogType());
    }
    default:
      return {};
  }
}

// Whether DuckDB has the schema that the target names, or if it names none, the table.
bool IsDuckDbs(Target target, duckdb::ClientContext& context) {
  using duckdb::Catalog;
  constexpr auto kOrNull = OnEntryNotFound::RETURN_NULL;
  if (target.schema.empty()) {
    const duckdb::EntryLookupInfo table(CatalogType::TABLE_ENTRY, target.table);
    return Catalog::GetEntry(context, target.catalog, target.schema, table, kOrNull) != nullptr;
  }
  duckdb::Binder::BindSchemaOrCatalog(context, target.catalog, target.schema);
  if (!target.catalog.empty()) return Catalog::GetCatalogEntry(context, target.catalog) != nullptr;
  return Catalog::GetSchema(context, target.catalog, target.schema, kOrNull) != nullptr;
}

}  // namespace

void RefuseWrite(duckdb::SQLStatement& statement, duckdb::ClientContext& context, Tables& tables) {
  const std::optional<Target> target = TargetOf(statement);
  if (!target) return;
  const Name name(target->catalog, target->schema, target->table);
  const bool is_given = tables.IsGiven(name.full);
  if (!is_given && !name.IsPath() && !name.MayBeInCatalog()) return;
  bool is_duckdbs = false;
  context.RunFunctionInTransaction([&] { is_duckdbs = IsDuckDbs(*target, context); });
  if (is_duckdbs) return;
  if (!is_given && target->may_be_absent && !tables.Open(name.full).get().ok()) return;
  throw duckdb::NotImplementedException(
      "cannot write to " + name.full +
      ": calve only reads Iceberg tables. To keep rows, use COPY ... TO, or create a "
      "table of DuckDB's own under another name");
}

}  // namespace calve::sql
