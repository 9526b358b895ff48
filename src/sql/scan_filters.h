#pragma once

#include <duckdb/planner/expression.hpp>
#include <duckdb/planner/filter/optional_filter.hpp>
#include <optional>
#include <utility>
#include <vector>

#include "sql/bound_scan.h"

namespace calve::sql {

/// The filters of one execution, shared out between calve and DuckDB. DuckDB does not apply them
/// again. A column is a place in `TableFunctionInitInput::column_indexes`.
///
/// It points into the filters, which outlive the execution. Thread-safe but for `Tightened`.
class ScanFilters {
 public:
  ScanFilters(const BoundScan& scan, const duckdb::TableFunctionInitInput& input);

  /// For `ScanOptions::filter`.
  const Expression& filter() const { return filter_; }
  /// What that cannot say, over references to columns; or null.
  const duckdb::Expression* remainder() const { return remainder_.get(); }
  /// Joins' Bloom filters, each with its column. They only save work.
  const auto& bloom_filters() const { return bloom_filters_; }
  /// Whether the remainder or a Bloom filter looks at the column.
  bool Reads(size_t column) const { return read_columns_[column]; }

  /// What a top-N still needs of the rows, if that has changed since the last call.
  std::optional<Expression> Tightened();

 private:
  struct Changing {
    size_t column;
    const duckdb::TableFilter* filter;
    duckdb::unique_ptr<duckdb::Expression> last_seen;
  };

  void Add(size_t column, const duckdb::TableFilter& filter);
  duckdb::unique_ptr<duckdb::Expression> ConditionOf(size_t column,
                                                     const duckdb::TableFilter& filter) const;

  const arrow::FieldVector fields_;

  Expression filter_;
  duckdb::unique_ptr<duckdb::Expression> remainder_;
  std::vector<std::pair<size_t, const duckdb::OptionalFilter*>> bloom_filters_;
  std::vector<Changing> changing_;
  std::vector<bool> read_columns_;
};

}  // namespace calve::sql
