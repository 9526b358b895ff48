#include <duckdb/catalog/catalog_entry/schema_catalog_entry.hpp>
#include <duckdb/catalog/duck_catalog.hpp>
#include <duckdb/main/attached_database.hpp>
#include <duckdb/main/client_context.hpp>
#include <duckdb/main/database_manager.hpp>
#include <duckdb/parser/expression/constant_expression.hpp>
#include <duckdb/parser/expression/function_expression.hpp>
#include <duckdb/parser/expression/subquery_expression.hpp>
#include <duckdb/parser/parsed_data/create_table_info.hpp>
#include <duckdb/parser/parsed_expression_iterator.hpp>
#include <duckdb/parser/query_node/insert_query_node.hpp>
#include <duckdb/parser/statement/list.hpp>
#include <duckdb/parser/tableref/basetableref.hpp>
#include <duckdb/parser/tableref/subqueryref.hpp>
#include <duckdb/parser/tableref/table_function_ref.hpp>

#include "sql/attached_catalog.h"
#include "sql/bound_scan.h"
#include "sql/names.h"

namespace calve::sql {
namespace {

using duckdb::ExpressionClass;
using duckdb::ParsedExpression;
using duckdb::ParsedExpressionIterator;

// It needs no transaction, which the caller may or may not have.
bool IsDatabaseOrOwnSchema(duckdb::ClientContext& context, const duckdb::Identifier& name) {
  bool is_found = false;
  for (const auto& database : duckdb::DatabaseManager::Get(context).GetDatabases()) {
    is_found |= database->GetName() == name;
    if (!database->GetCatalog().IsDuckCatalog()) continue;
    database->GetCatalog().Cast<duckdb::DuckCatalog>().ScanSchemas(
        [&](const duckdb::SchemaCatalogEntry& schema) { is_found |= schema.name == name; });
  }
  return is_found;
}

class TableOpener {
 public:
  TableOpener(Tables& tables, duckdb::ClientContext* context)
      : tables_(tables), context_(context) {}

  void InQuery(duckdb::QueryNode& query) {
    for (const auto& cte : query.cte_map.map) ctes_.insert(duckdb::Identifier(cte.first));
    ParsedExpressionIterator::EnumerateQueryNodeChildren(
        query, [&](duckdb::unique_ptr<ParsedExpression>& child) { InExpression(*child); },
        [&](duckdb::TableRef& table) { InTable(table); });
  }

 private:
  void InExpression(ParsedExpression& expression) {
    if (expression.GetExpressionClass() == ExpressionClass::SUBQUERY) {
      InQuery(*expression.Cast<duckdb::SubqueryExpression>().Subquery()->node);
    }
    ParsedExpressionIterator::EnumerateChildren(
        expression, [&](ParsedExpression& child) { InExpression(child); });
  }

  void InTable(duckdb::TableRef& table) {
    if (table.type == duckdb::TableReferenceType::BASE_TABLE) {
      const auto& base = table.Cast<duckdb::BaseTableRef>();
      if (const auto name = Meaning(Name(base.GetQualifiedName()))) Open(*name, !base.at_clause);
    } else if (table.type == duckdb::TableReferenceType::TABLE_FUNCTION) {
      const ParsedExpression& function = *table.Cast<duckdb::TableFunctionRef>().function;
      if (function.GetExpressionClass() != ExpressionClass::FUNCTION) return;
      const auto& call = function.Cast<duckdb::FunctionExpression>();
      if (call.FunctionName() != kScanFunction || call.GetArguments().empty()) return;
      const ParsedExpression& first = call.GetArguments()[0].GetExpression();
      if (first.GetExpressionClass() != ExpressionClass::CONSTANT) return;
      const duckdb::Literal& name = first.Cast<duckdb::ConstantExpression>().GetLiteral();
      if (name.kind == duckdb::LiteralKind::STRING)
        Open(name.text, call.GetArguments().size() == 1);
    }
  }

  // As `calve_scan` would take it, if it is likely to be an Iceberg table.
  std::optional<std::string> Meaning(const Name& name) const {
    if (name.parent.empty() && ctes_.contains(duckdb::Identifier(name.last))) return {};
    if (tables_.IsGiven(name.full)) return name.full;
    if (name.EndsInMetadataTable()) return {};
    if (context_ != nullptr) {
      if (name.parts.size() == 2 &&
          IsDatabaseOrOwnSchema(*context_, duckdb::Identifier(name.parts[0]))) {
        return {};
      }
      if (auto attached = name.InAttachedCatalog(*context_)) return attached;
      if (!ResolvesNames(*context_)) return {};
    }
    return name.MayBeInCatalog() && name.parts.size() == 2 ? std::optional(name.full)
                                                           : std::nullopt;
  }

  void Open(const std::string& name, bool is_now) {
    const bool is_plain = context_ == nullptr || tables_.IsGiven(name);
    const Address address = is_plain ? Address{name} : AddressOf(*context_, name);
    tables_.Open(address);
    if (is_now) tables_.Choose(address, {});
  }

  Tables& tables_;
  duckdb::ClientContext* const context_;
  duckdb::identifier_set_t ctes_;
};

duckdb::QueryNode* QueryOf(duckdb::SQLStatement* statement) {
  using enum duckdb::StatementType;
  switch (statement == nullptr ? INVALID_STATEMENT : statement->type) {
    case SELECT_STATEMENT:
      return statement->Cast<duckdb::SelectStatement>().node.get();
    case EXPLAIN_STATEMENT:
      return QueryOf(statement->Cast<duckdb::ExplainStatement>().stmt.get());
    case PREPARE_STATEMENT:
      return QueryOf(statement->Cast<duckdb::PrepareStatement>().statement.get());
    case INSERT_STATEMENT:
      return QueryOf(statement->Cast<duckdb::InsertStatement>().node->select_statement.get());
    case COPY_STATEMENT:
      return statement->Cast<duckdb::CopyStatement>().info->select_statement.get();
    case CREATE_STATEMENT: {
      duckdb::CreateInfo& info = *statement->Cast<duckdb::CreateStatement>().info;
      if (info.type != duckdb::CatalogType::TABLE_ENTRY) return nullptr;
      return QueryOf(info.Cast<duckdb::CreateTableInfo>().query.get());
    }
    default:
      return nullptr;
  }
}

}  // namespace

void OpenNamedTables(duckdb::SQLStatement& statement, Tables& tables,
                     duckdb::ClientContext* context) {
  if (duckdb::QueryNode* query = QueryOf(&statement)) TableOpener(tables, context).InQuery(*query);
}

}  // namespace calve::sql
