#pragma once

#include <string>
#include <vector>

namespace duckdb {
class Connection;
}

namespace calve::sql {

/// As `SqlSession::Completions`. It runs statements on `connection`, so none may be under way.
std::vector<std::string> WordsToComplete(duckdb::Connection& connection,
                                         const std::string& statement, const std::string& start);

}  // namespace calve::sql
