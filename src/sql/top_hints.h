#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "calve/top.h"

namespace duckdb {
class LogicalOperator;
}

namespace calve::sql {

/// An ORDER BY with a LIMIT, straight above a scan. DuckDB still applies both.
struct TopHint {
  /// Its first keys, as far as they are plain columns that calve orders as DuckDB does. None where
  /// there is no such hint.
  std::vector<SortKey> order;
  /// The limit and the offset together. Set only where `order` has every key, and every condition
  /// between the two has an exact translation.
  std::optional<int64_t> rows;
};

/// Gives each scan of a final plan its hint.
void HintTops(duckdb::LogicalOperator& plan);

}  // namespace calve::sql
