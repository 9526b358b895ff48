#include "sql/names.h"

#include <algorithm>
#include <array>
#include <duckdb/main/config.hpp>
#include <duckdb/parser/expression/constant_expression.hpp>
#include <duckdb/parser/expression/function_expression.hpp>
#include <duckdb/parser/expression/subquery_expression.hpp>
#include <duckdb/parser/keyword_helper.hpp>
#include <duckdb/parser/parsed_data/create_table_info.hpp>
#include <duckdb/parser/parsed_expression_iterator.hpp>
#include <duckdb/parser/parser.hpp>
#include <duckdb/parser/statement/list.hpp>
#include <duckdb/parser/tableref/basetableref.hpp>
#include <duckdb/parser/tableref/table_function_ref.hpp>

#include "calve/inspect.h"
#include "sql/bound_scan.h"

namespace calve::sql {
namespace {

using duckdb::ParsedExpression;
using duckdb::ParsedExpressionIterator;
using duckdb::ReplacementScan;
using duckdb::StringUtil;
using duckdb::unique_ptr;

constexpr std::array<std::string_view, 6> kDuckDbSchemas = {
    "main", "memory", "temp", "system", "information_schema", "pg_catalog"};

// As a catalog's names are written: in quotes where it would else be taken apart.
std::string Level(const std::string& part) {
  return part.find_first_of("./\"") == std::string::npos
             ? part
             : duckdb::KeywordHelper::WriteQuoted(part, '"');
}

unique_ptr<duckdb::TableRef> Call(const char* function, const std::vector<std::string>& arguments) {
  duckdb::vector<unique_ptr<ParsedExpression>> children;
  for (const std::string& argument : arguments) {
    children.push_back(duckdb::make_uniq<duckdb::ConstantExpression>(duckdb::Value(argument)));
  }
  auto call = duckdb::make_uniq<duckdb::TableFunctionRef>();
  call->function = duckdb::make_uniq<duckdb::FunctionExpression>(function, std::move(children));
  return call;
}

// Asked before DuckDB's readers of files, which would take a metadata file for any JSON.
unique_ptr<duckdb::TableRef> ResolveFirst(const Name& name, Tables& tables) {
  const bool is_metadata = ReplacementScan::CanReplace(name.last, {"metadata.json"});
  return is_metadata || tables.IsGiven(name.full) ? Call(kScanFunction, {name.full}) : nullptr;
}

unique_ptr<duckdb::TableRef> ResolveLast(const Name& name, Tables& tables) {
  if (name.EndsInMetadataTable()) {
    // In a catalog with nested namespaces, a real table of that name comes first.
    const bool of_catalog_table = name.MayBeInCatalog() && StringUtil::Contains(name.parent, ".");
    if (tables.IsGiven(name.parent) || (of_catalog_table && !tables.Open(name.full).get().ok())) {
      return Call(kInspectFunction, {name.parent, name.last});
    }
  }
  return name.IsPath() || name.MayBeInCatalog() ? Call(kScanFunction, {name.full}) : nullptr;
}

struct HostData final : duckdb::ReplacementScanData {
  explicit HostData(Host& lent) : host(lent) {}

  Host& host;
};

template <auto Resolve>
unique_ptr<duckdb::TableRef> Replace(duckdb::ClientContext& /*context*/,
                                     duckdb::ReplacementScanInput& input,
                                     duckdb::optional_ptr<duckdb::ReplacementScanData> data) {
  Host& host = data->Cast<HostData>().host;
  auto call = Resolve({input.catalog_name, input.schema_name, input.table_name}, host.tables);
  if (call && host.has_at_clause) {
    throw duckdb::BinderException(
        "AT does not choose a snapshot of an Iceberg table: write calve_scan('TABLE', snapshot => "
        "ID), or as_of => TIME");
  }
  return call;
}

void OpenTable(duckdb::TableRef& table, Tables& tables) {
  if (table.type == duckdb::TableReferenceType::BASE_TABLE) {
    const auto& base = table.Cast<duckdb::BaseTableRef>();
    const Name name(base.catalog_name, base.schema_name, base.table_name);
    if (tables.IsGiven(name.full) || (name.MayBeInCatalog() && !name.EndsInMetadataTable())) {
      tables.Choose(name.full, {});
    }
  } else if (table.type == duckdb::TableReferenceType::TABLE_FUNCTION) {
    const ParsedExpression& function = *table.Cast<duckdb::TableFunctionRef>().function;
    if (function.GetExpressionClass() != duckdb::ExpressionClass::FUNCTION) return;
    const auto& call = function.Cast<duckdb::FunctionExpression>();
    if (call.function_name != kScanFunction || call.children.empty() ||
        call.children[0]->GetExpressionClass() != duckdb::ExpressionClass::CONSTANT) {
      return;
    }
    const duckdb::Value& name = call.children[0]->Cast<duckdb::ConstantExpression>().value;
    if (name.IsNull()) return;
    tables.Open(name.ToString());
    if (call.children.size() == 1) tables.Choose(name.ToString(), {});
  }
}

void OpenInQuery(duckdb::QueryNode& query, Tables& tables);

void OpenInExpression(ParsedExpression& expression, Tables& tables) {
  if (expression.GetExpressionClass() == duckdb::ExpressionClass::SUBQUERY) {
    OpenInQuery(*expression.Cast<duckdb::SubqueryExpression>().subquery->node, tables);
  }
  ParsedExpressionIterator::EnumerateChildren(
      expression, [&](ParsedExpression& child) { OpenInExpression(child, tables); });
}

void OpenInQuery(duckdb::QueryNode& query, Tables& tables) {
  ParsedExpressionIterator::EnumerateQueryNodeChildren(
      query, [&](unique_ptr<ParsedExpression>& child) { OpenInExpression(*child, tables); },
      [&](duckdb::TableRef& table) { OpenTable(table, tables); });
}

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
      return QueryOf(statement->Cast<duckdb::InsertStatement>().select_statement.get());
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

Name::Name(const std::string& catalog, const std::string& schema, const std::string& table)
    : parent(Level(catalog) + (catalog.empty() || schema.empty() ? "" : ".") + Level(schema)),
      full(parent.empty() ? table : parent + "." + Level(table)),
      last(table) {}

bool Name::MayBeInCatalog() const {
  const std::string first = StringUtil::Lower(parent.substr(0, parent.find('.')));
  return !parent.empty() && std::ranges::count(kDuckDbSchemas, first) == 0;
}

bool Name::EndsInMetadataTable() const {
  return std::ranges::count(MetadataTableNames(), StringUtil::Lower(last)) > 0;
}

void RegisterNames(duckdb::DBConfig& config, Host& host) {
  auto& scans = config.replacement_scans;
  scans.emplace(scans.begin(), Replace<ResolveFirst>, duckdb::make_uniq<HostData>(host));
  scans.emplace_back(Replace<ResolveLast>, duckdb::make_uniq<HostData>(host));
}

void OpenNamedTables(duckdb::SQLStatement& statement, Tables& tables) {
  if (duckdb::QueryNode* query = QueryOf(&statement)) OpenInQuery(*query, tables);
}

bool HasAtClause(const std::string& statement) {
  const auto tokens = duckdb::Parser::Tokenize(statement);
  const auto is_at_clause = [&](const auto& word, const auto& next) {
    return word.type == duckdb::SimplifiedTokenType::SIMPLIFIED_TOKEN_KEYWORD &&
           StringUtil::CIEquals(statement.substr(word.start, 2), "at") &&
           !StringUtil::CharacterIsAlpha(statement[word.start + 2]) && statement[next.start] == '(';
  };
  return std::ranges::adjacent_find(tokens, is_at_clause) != tokens.end();
}

}  // namespace calve::sql
