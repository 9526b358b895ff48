#include <duckdb/catalog/catalog.hpp>
#include <duckdb/main/client_context.hpp>
#include <duckdb/main/database_manager.hpp>
#include <duckdb/parser/parsed_data/create_index_info.hpp>
#include <duckdb/parser/query_node/delete_query_node.hpp>
#include <duckdb/parser/query_node/insert_query_node.hpp>
#include <duckdb/parser/query_node/merge_query_node.hpp>
#include <duckdb/parser/query_node/update_query_node.hpp>
#include <duckdb/parser/statement/list.hpp>
#include <duckdb/parser/tableref/basetableref.hpp>

#include "sql/catalog_entries.h"
#include "sql/client.h"
#include "sql/names.h"

namespace calve::sql {
namespace {

using duckdb::CatalogType;
using duckdb::OnEntryNotFound;

struct Target {
  duckdb::QualifiedName name;
  // The statement succeeds where there is no such table.
  bool may_be_absent = false;
};

std::optional<Target> TargetOf(const duckdb::TableRef& table) {
  if (table.type != duckdb::TableReferenceType::BASE_TABLE) return {};
  const auto& base = table.Cast<duckdb::BaseTableRef>();
  return Target{base.GetQualifiedName()};
}

std::optional<Target> TargetOf(const duckdb::CreateInfo& info) {
  if (info.type == CatalogType::INDEX_ENTRY) {
    return Target{info.GetQualifiedName().WithName(info.Cast<duckdb::CreateIndexInfo>().table)};
  }
  if (info.type != CatalogType::TABLE_ENTRY || info.temporary) return {};
  return Target{info.GetQualifiedName(), info.GetQualifiedName().Schema().empty()};
}

// Of DROP or ALTER.
template <typename Info>
std::optional<Target> TargetOf(const Info& info, CatalogType type) {
  if (type != CatalogType::TABLE_ENTRY) return {};
  return Target{info.GetQualifiedName(), info.if_not_found == OnEntryNotFound::RETURN_NULL};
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
      return Target{insert.node->qualified_name};
    }
    case UPDATE_STATEMENT:
      return TargetOf(*statement.Cast<duckdb::UpdateStatement>().node->table);
    case DELETE_STATEMENT:
      return TargetOf(*statement.Cast<duckdb::DeleteStatement>().node->table);
    case MERGE_INTO_STATEMENT:
      return TargetOf(*statement.Cast<duckdb::MergeIntoStatement>().node->target);
    case COPY_STATEMENT: {
      const duckdb::CopyInfo& copy = *statement.Cast<duckdb::CopyStatement>().info;
      if (!copy.is_from) return {};
      return Target{copy.GetQualifiedName()};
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

// Whether a database, or a schema of DuckDB's own, answers for the name; for a bare one, a table.
bool IsDuckDbs(const Name& name, duckdb::ClientContext& context) {
  using duckdb::Catalog;
  constexpr auto kOrNull = OnEntryNotFound::RETURN_NULL;
  const duckdb::Identifier first(name.parent.empty() ? name.last : name.parts[0]);
  if (name.parent.empty()) {
    const duckdb::EntryLookupInfo table(CatalogType::TABLE_ENTRY, duckdb::QualifiedName(first));
    return Catalog::GetEntry(context, table, kOrNull) != nullptr;
  }
  if (duckdb::DatabaseManager::Get(context).GetDatabase(context, first)) return true;
  const auto schema = Catalog::GetSchema(context, duckdb::Identifier(), first, kOrNull);
  return schema && schema->catalog.IsDuckCatalog();
}

}  // namespace

void RefuseWrite(duckdb::SQLStatement& statement, duckdb::ClientContext& context, Tables& tables) {
  const std::optional<Target> target = TargetOf(statement);
  if (!target) return;
  const Name name(target->name);
  const bool is_given = tables.IsGiven(name.full);
  if (!is_given && !name.IsPath() && !name.MayBeInCatalog()) return;
  bool is_duckdbs = false;
  context.RunFunctionInTransaction([&] { is_duckdbs = IsDuckDbs(name, context); });
  if (is_duckdbs) return;
  if (!is_given && target->may_be_absent &&
      !Client::Of(context).Await(context, tables.Open({name.full})).ok())
    return;
  RefuseWriteTo(name.full);
}

}  // namespace calve::sql
