#include "sql/completions.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <duckdb/catalog/catalog_entry/schema_catalog_entry.hpp>
#include <duckdb/main/attached_database.hpp>
#include <duckdb/main/client_context.hpp>
#include <duckdb/main/connection.hpp>
#include <duckdb/main/database_manager.hpp>
#include <duckdb/parser/parser.hpp>
#include <future>
#include <set>

#include "sql/attached_catalog.h"
#include "sql/client.h"

namespace calve::sql {
namespace {

using duckdb::StringUtil;

constexpr std::chrono::seconds kPatienceForColumns{1};

// Whether `start` stands anywhere that a catalog's name can.
bool MayStartCatalogsName(const std::string& statement, const std::string& start) {
  constexpr std::array kLeads = {".", "from", "join", "use", "describe"};
  for (size_t at = 0; (at = statement.find(start, at)) != std::string::npos; ++at) {
    const size_t end = at == 0 ? std::string::npos : statement.find_last_not_of(" \t\r\n", at - 1);
    if (end == std::string::npos) continue;
    size_t first = end;
    while (first > 0 && StringUtil::CharacterIsAlpha(statement[first]) &&
           StringUtil::CharacterIsAlpha(statement[first - 1])) {
      --first;
    }
    if (std::ranges::count(kLeads, StringUtil::Lower(statement.substr(first, end + 1 - first))) >
        0) {
      return true;
    }
  }
  return false;
}

// Not by `duckdb_functions()` or `information_schema`, which list every catalog.
std::vector<std::string> DuckDbsNames(duckdb::ClientContext& context) {
  using enum duckdb::CatalogType;
  std::vector<std::string> names;
  const auto add = [&](const duckdb::CatalogEntry& entry) {
    const std::string& name = entry.name.GetIdentifierName();
    if (!entry.internal || StringUtil::CharacterIsAlpha(name[0])) names.push_back(name);
  };
  context.RunFunctionInTransaction([&] {
    for (const auto& database : duckdb::DatabaseManager::Get(context).GetDatabases(context)) {
      if (!database->GetCatalog().IsDuckCatalog()) continue;
      database->GetCatalog().ScanSchemas(context, [&](duckdb::SchemaCatalogEntry& schema) {
        add(schema);
        for (const auto kind : {TABLE_ENTRY, SCALAR_FUNCTION_ENTRY, TABLE_FUNCTION_ENTRY}) {
          schema.Scan(context, kind, add);
        }
      });
    }
  });
  return names;
}

// None if the table does not open by the deadline.
std::vector<std::string> ColumnNames(duckdb::Connection& connection, const std::string& table,
                                     std::chrono::steady_clock::time_point deadline) {
  auto described =
      std::async(std::launch::async, [&] { return connection.Query("DESCRIBE FROM " + table); });
  // A query that has yet to begin would forget one interrupt.
  for (; described.wait_until(deadline) != std::future_status::ready;
       deadline += std::chrono::milliseconds(20)) {
    connection.Interrupt();
  }
  connection.context->ClearInterrupt();
  const auto result = described.get();
  std::vector<std::string> names;
  if (result->HasError()) return names;
  for (const auto& row : *result) names.push_back(row.GetValue<std::string>(0));
  return names;
}

// What stands after each FROM and JOIN, if it is a name, or a path in quotes.
std::set<std::string> TablesNamedIn(const std::string& statement) {
  const auto tokens = duckdb::Parser::Tokenize(statement);
  const auto text_of = [&](size_t i) {
    if (i >= tokens.size()) return std::string();
    const size_t end = i + 1 < tokens.size() ? tokens[i + 1].start : statement.size();
    std::string text = statement.substr(tokens[i].start, end - tokens[i].start);
    StringUtil::Trim(text);
    return text;
  };
  std::set<std::string> tables;
  for (size_t i = 0; i + 1 < tokens.size(); ++i) {
    if (!StringUtil::CIEquals(text_of(i), "from") && !StringUtil::CIEquals(text_of(i), "join")) {
      continue;
    }
    std::string name = text_of(i + 1);
    for (size_t next = i + 2; text_of(next) == "."; next += 2) name += '.' + text_of(next + 1);
    tables.insert(name);
  }
  return tables;
}

}  // namespace

std::vector<std::string> WordsToComplete(duckdb::Connection& connection,
                                         const std::string& statement, const std::string& start) {
  std::set<std::string> words;
  const auto offer = [&](const std::string& word) {
    if (StringUtil::CIStartsWith(word, start)) words.insert(word);
  };
  for (const auto& keyword : duckdb::Parser::KeywordList()) offer(keyword.name);
  for (const std::string& name : Client::Of(*connection.context).tables().GivenNames()) offer(name);
  // A failure would end the user's transaction.
  if (connection.HasActiveTransaction()) return {words.begin(), words.end()};
  duckdb::ClientContext& context = *connection.context;
  std::ranges::for_each(DuckDbsNames(context), offer);
  const bool asks_catalogs = MayStartCatalogsName(statement, start);
  for (const auto& database : duckdb::DatabaseManager::Get(context).GetDatabases()) {
    const std::string name = database->GetName().GetIdentifierName();
    offer(name);
    const auto lake = asks_catalogs ? LakeNamed(context, name) : nullptr;
    if (lake) std::ranges::for_each(lake->Words(), offer);
  }
  const auto deadline = std::chrono::steady_clock::now() + kPatienceForColumns;
  for (const std::string& table : TablesNamedIn(statement)) {
    std::ranges::for_each(ColumnNames(connection, table, deadline), offer);
  }
  return {words.begin(), words.end()};
}

}  // namespace calve::sql
