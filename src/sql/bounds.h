#pragma once

#include <cstdint>
#include <duckdb/common/types/vector.hpp>
#include <duckdb/storage/statistics/base_statistics.hpp>
#include <optional>

#include "sql/tables.h"

namespace calve::sql {

/// What is sure to hold for every value of a column that DuckDB keeps as an integer.
struct Bounds {
  int64_t min = 0;
  int64_t max = 0;
  bool may_be_null = true;

  /// Waits for the source's statistics. `column` is a place in its fields.
  static std::optional<Bounds> Of(const Source& source, size_t column);

  duckdb::BaseStatistics ToStatistics(const duckdb::LogicalType& type) const;

  /// DuckDB indexes arrays by values that it was told are in bounds, so a manifest that is wrong
  /// must be found out before DuckDB sees the rows. `values` is flat.
  bool HoldFor(duckdb::Vector& values, duckdb::idx_t count) const;
};

}  // namespace calve::sql
