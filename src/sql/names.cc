#include "sql/names.h"

#include <algorithm>
#include <array>
#include <duckdb/catalog/catalog_search_path.hpp>
#include <duckdb/main/client_context.hpp>
#include <duckdb/main/client_data.hpp>
#include <duckdb/main/config.hpp>
#include <duckdb/main/database_manager.hpp>
#include <duckdb/parser/expression/constant_expression.hpp>
#include <duckdb/parser/expression/function_expression.hpp>
#include <duckdb/parser/parser.hpp>
#include <duckdb/parser/tableref/table_function_ref.hpp>
#include <filesystem>

#include "calve/inspect.h"
#include "sql/attached_catalog.h"
#include "sql/bound_scan.h"
#include "sql/client.h"

namespace calve::sql {
namespace {

using duckdb::ClientContext;
using duckdb::StringUtil;
using Replacement = duckdb::unique_ptr<duckdb::TableRef>;

constexpr std::array<std::string_view, 6> kDuckDbSchemas = {
    "main", "memory", "temp", "system", "information_schema", "pg_catalog"};

// A function of calve's, and its arguments.
struct Call {
  const char* function;
  std::vector<std::string> arguments;
};

using Resolve = std::optional<Call> (*)(ClientContext& context, const Name& name);

// Asked before DuckDB's readers of files, which would take a metadata file for any JSON.
std::optional<Call> ResolveFirst(ClientContext& context, const Name& name) {
  const bool is_metadata = duckdb::ReplacementScan::CanReplace(name.last, {"metadata.json"});
  if (!is_metadata && !Client::Of(context).tables().IsGiven(name.full)) return {};
  return Call{kScanFunction, {name.full}};
}

// A real table of that name, in a nested namespace, has been looked for.
std::optional<Call> ResolveMetadataTable(ClientContext& context, const Name& name) {
  if (name.parent.empty() || !name.EndsInMetadataTable()) return {};
  Client& client = Client::Of(context);
  if (client.tables().IsGiven(name.parent)) return Call{kInspectFunction, {name.parent, name.last}};
  const Name parent(duckdb::QualifiedName::FromPath(
      duckdb::StringsToIdentifiers({name.parts.begin(), name.parts.end() - 1})));
  const auto table = parent.InAttachedCatalog(context);
  if (!table) return {};
  const arrow::Status opened = client.Open(context, *table).status();
  if (Catalog::IsNotFound(opened)) return {};
  return Call{kInspectFunction, {*table, name.last}};
}

std::optional<Call> ResolveLast(ClientContext& context, const Name& name) {
  if (auto call = ResolveMetadataTable(context, name)) return call;
  // DuckDB's own error is the better one for a database that it knows.
  const bool is_in_database =
      name.parts.size() > 2 &&
      duckdb::DatabaseManager::Get(context).GetDatabase(duckdb::Identifier(name.parts[0]));
  if (!name.IsPath() && (!name.MayBeInCatalog() || is_in_database)) return {};
  // In a catalog with nested namespaces, a real table of that name comes first.
  Client& client = Client::Of(context);
  if (name.EndsInMetadataTable() && name.parts.size() > 2 &&
      !client.Open(context, name.full).ok()) {
    return Call{kInspectFunction, {name.parent, name.last}};
  }
  return Call{kScanFunction, {name.full}};
}

bool HasAtClause(const std::string& statement) {
  const auto tokens = duckdb::Parser::Tokenize(statement);
  const auto is_at_clause = [&](const auto& word, const auto& next) {
    return StringUtil::CIEquals(statement.substr(word.start, 2), "at") &&
           !StringUtil::CharacterIsAlphaNumeric(statement[word.start + 2]) &&
           statement[word.start + 2] != '_' && statement[next.start] == '(';
  };
  return std::ranges::adjacent_find(tokens, is_at_clause) != tokens.end();
}

// What the table's AT clause chose. Another kind of catalog may have let it pass unseen.
Travel TakeTravel(Client& client, const Name& name) {
  const std::optional<Client::Miss> miss = client.miss();
  client.ForgetMiss();
  if (miss && miss->table == name.last) return miss->travel;
  if (!HasAtClause(client.query())) return {};
  throw duckdb::BinderException(
      "AT cannot reach " + name.full +
      " from the database in use: write calve_scan('TABLE', snapshot => ID), or as_of => TIME");
}

Replacement ToReplacement(const Call& call, const Travel& travel) {
  using duckdb::ConstantExpression;
  duckdb::vector<duckdb::unique_ptr<duckdb::ParsedExpression>> arguments;
  for (const std::string& argument : call.arguments) {
    arguments.push_back(ConstantExpression::String(argument));
  }
  if (travel.snapshot_id) {
    arguments.emplace_back(ConstantExpression::Integer(*travel.snapshot_id))->SetAlias("snapshot");
  } else if (travel.ref) {
    arguments.emplace_back(ConstantExpression::String(*travel.ref))->SetAlias("ref");
  } else if (travel.as_of) {
    arguments.emplace_back(ConstantExpression::String(*travel.as_of))->SetAlias("as_of");
  }
  auto replacement = duckdb::make_uniq<duckdb::TableFunctionRef>();
  replacement->function = duckdb::make_uniq<duckdb::FunctionExpression>(
      duckdb::Identifier(call.function), std::move(arguments));
  return replacement;
}

template <Resolve Resolver>
Replacement Replace(ClientContext& context, duckdb::ReplacementScanInput& input,
                    duckdb::optional_ptr<duckdb::ReplacementScanData> /*data*/) {
  const Name name(input.name);
  const std::optional<Call> call = Resolver(context, name);
  return call ? ToReplacement(*call, TakeTravel(Client::Of(context), name)) : nullptr;
}

// Whoever else took a name would drop its AT clause, and Python, which takes any for that of a
// variable, its qualifiers too.
std::optional<Call> ResolveBeforeOthers(ClientContext& context, const Name& name) {
  if (auto call = ResolveFirst(context, name)) return call;
  const std::optional<Client::Miss> miss = Client::Of(context).miss();
  const bool travels = miss && miss->table == name.last && !miss->travel.is_now();
  std::error_code ignored;
  const bool may_be_others =
      name.parent.empty() || std::filesystem::is_regular_file(name.full, ignored);
  if (may_be_others && !travels) return {};
  auto call = ResolveLast(context, name);
  if (call || !travels) return call;
  throw duckdb::CatalogException("Table with name " + name.full + " is no Iceberg table");
}

void AskFirst(ClientContext& context, duckdb::replacement_scan_t replace) {
  auto& scans = context.config.replacement_scans;
  scans.insert(scans.begin(), duckdb::make_shared_ptr<duckdb::ReplacementScan>(replace));
}

}  // namespace

Name::Name(const duckdb::QualifiedName& name) : last(name.Name().GetIdentifierName()) {
  for (const duckdb::Identifier& part : name.Path()) {
    if (!part.empty()) parts.push_back(part.GetIdentifierName());
  }
  if (parts.size() > 1) parent = Catalog::JoinName({parts.begin(), parts.end() - 1});
  full = parent.empty() ? last : Catalog::JoinName(parts);
}

bool Name::MayBeInCatalog() const {
  return !parent.empty() && std::ranges::count(kDuckDbSchemas, StringUtil::Lower(parts[0])) == 0;
}

bool Name::EndsInMetadataTable() const {
  return std::ranges::count(MetadataTableNames(), StringUtil::Lower(last)) > 0;
}

std::optional<std::string> Name::InAttachedCatalog(ClientContext& context) const {
  if (parts.size() > 2 && LakeNamed(context, parts[0])) return full;
  const auto& in_use = duckdb::ClientData::Get(context).catalog_search_path->GetDefault();
  const std::string& database = in_use.GetCatalog().GetIdentifierName();
  if (IsPath() || (!parent.empty() && !MayBeInCatalog()) || !LakeNamed(context, database))
    return {};
  std::vector<std::string> qualified = parts;
  if (parent.empty()) qualified.insert(qualified.begin(), in_use.GetSchema().GetIdentifierName());
  qualified.insert(qualified.begin(), database);
  return Catalog::JoinName(qualified);
}

void RegisterMetadataTableNames(ClientContext& context) {
  AskFirst(context, Replace<ResolveMetadataTable>);
}

void RegisterNames(ClientContext& context) {
  AskFirst(context, Replace<ResolveBeforeOthers>);
  duckdb::DBConfig::GetConfig(context).replacement_scans.emplace_back(Replace<ResolveLast>);
}

bool ResolvesNames(ClientContext& context) {
  return std::ranges::any_of(context.config.replacement_scans, [](const auto& scan) {
    return scan->function == Replace<ResolveBeforeOthers>;
  });
}

}  // namespace calve::sql
