#pragma once

#include <duckdb/planner/expression.hpp>
#include <duckdb/planner/filter/optional_filter.hpp>
#include <string>
#include <utility>
#include <vector>

#include "sql/bound_scan.h"

namespace calve::sql {

/// The filters of one execution, shared out between calve and DuckDB. DuckDB does not apply them
/// again. A column is a place in `TableFunctionInitInput::column_indexes`.
///
/// It points into the filters, which outlive the execution. Immutable once made.
class ScanFilters {
 public:
  ScanFilters(const BoundScan& scan, const duckdb::TableFunctionInitInput& input);

  /// For `ScanOptions::filter`.
  const std::string& text() const { return text_; }
  /// What the text cannot say, over references to columns; or null.
  const duckdb::Expression* remainder() const { return remainder_.get(); }
  /// Joins' Bloom filters, each with its column. They only save work.
  const auto& bloom_filters() const { return bloom_filters_; }
  /// Whether the remainder or a Bloom filter looks at the column.
  bool Reads(size_t column) const { return read_columns_[column]; }

  /// What a top-N still needs of the rows, as of now; empty where that is all of them.
  std::string StillNeeded() const;

 private:
  void Add(size_t column, const duckdb::TableFilter& filter);
  std::optional<std::string> TextOf(size_t column, const duckdb::TableFilter& filter) const;
  bool IsAccepted(const std::string& text) const;

  const Source& source_;
  const arrow::FieldVector fields_;

  std::string text_;
  duckdb::unique_ptr<duckdb::Expression> remainder_;
  std::vector<std::pair<size_t, const duckdb::OptionalFilter*>> bloom_filters_;
  std::vector<std::pair<size_t, const duckdb::TableFilter*>> changing_;
  std::vector<bool> read_columns_;
};

}  // namespace calve::sql
