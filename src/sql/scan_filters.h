#pragma once

#include <duckdb/planner/expression.hpp>
#include <duckdb/planner/filter/expression_filter.hpp>
#include <optional>
#include <vector>

#include "sql/bound_scan.h"
#include "sql/lent_test.h"

namespace calve::sql {

/// The filters of one execution, shared out between calve and DuckDB. DuckDB does not apply them
/// again. A column is a place in `TableFunctionInitInput::column_indexes`.
///
/// It points into the filters, which outlive the execution. Thread-safe but for `Tightened`.
class ScanFilters {
 public:
  /// One that DuckDB's own code applies to the decoded column.
  struct RowTest {
    size_t column;
    duckdb::unique_ptr<duckdb::ExpressionFilter> filter;
  };

  ScanFilters(const BoundScan& scan, const duckdb::TableFunctionInitInput& input);

  /// For `ScanOptions::filter`.
  const Expression& filter() const { return filter_; }
  /// What that cannot say, and the sets of keys by which joins save work.
  const std::vector<RowTest>& row_tests() const { return row_tests_; }
  /// Whether `filter` leaves nothing to the row tests, and has all of the scan's `conditions`.
  bool is_whole() const { return row_tests_.empty() && has_every_condition_; }
  /// Whether a row test looks at the column.
  bool Reads(size_t column) const;

  /// What a top-N still needs of the rows, if that has changed since the last call.
  std::optional<Expression> Tightened();

 private:
  struct Changing {
    size_t column;
    const duckdb::Expression* condition;
    duckdb::unique_ptr<duckdb::Expression> last_seen;
  };

  void Add(size_t column, const duckdb::Expression& condition, bool is_optional);
  std::optional<Expression> TranslateOn(size_t column, const duckdb::Expression& condition) const;

  const arrow::FieldVector fields_;

  Expression filter_;
  bool has_every_condition_ = true;
  std::vector<std::pair<size_t, const duckdb::Expression*>> translated_;
  std::vector<RowTest> row_tests_;
  std::vector<Changing> changing_;
  std::vector<LentTest::Use> lent_;
};

}  // namespace calve::sql
