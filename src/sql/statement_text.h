#pragma once

#include <cstddef>
#include <string_view>

// SQL that is still being typed, which DuckDB's parser would refuse.
namespace calve::sql {

/// As `SqlSession::CompleteLength`.
size_t LengthOfWholeStatements(std::string_view text);

}  // namespace calve::sql
