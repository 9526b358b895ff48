#include "sql/completions.h"

#include <duckdb/main/client_context.hpp>
#include <duckdb/main/connection.hpp>
#include <duckdb/parser/parser.hpp>
#include <set>

#include "sql/client.h"

namespace calve::sql {
namespace {

using duckdb::StringUtil;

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
  const auto offer_rows_of = [&](const std::string& query) {
    const auto result = connection.Query(query);
    if (result->HasError()) return;
    for (const auto& row : *result) offer(row.GetValue<std::string>(0));
  };
  for (const auto& keyword : duckdb::Parser::KeywordList()) offer(keyword.name);
  for (const std::string& name : Client::Of(*connection.context).tables().GivenNames()) offer(name);
  // A failure would end the user's transaction.
  if (connection.HasActiveTransaction()) return {words.begin(), words.end()};
  offer_rows_of(
      "SELECT DISTINCT function_name FROM duckdb_functions() WHERE function_name ~ '[a-z].*'");
  offer_rows_of(
      "SELECT DISTINCT unnest([table_catalog, table_schema, table_name]) "
      "FROM information_schema.tables");
  for (const std::string& table : TablesNamedIn(statement)) {
    offer_rows_of("DESCRIBE FROM " + table);
  }
  return {words.begin(), words.end()};
}

}  // namespace calve::sql
