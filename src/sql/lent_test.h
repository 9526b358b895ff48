#pragma once

#include <arrow/type_fwd.h>

#include <atomic>
#include <cstdint>
#include <duckdb/planner/expression.hpp>
#include <memory>
#include <optional>
#include <shared_mutex>
#include <span>

#include "sql/column_paths.h"

namespace calve::sql {

/// A condition of DuckDB's on one column, which the scan has DuckDB's executor evaluate on its
/// dictionaries and partition values.
///
/// Those hold values of rows that are deleted or otherwise ruled out, so a failure proves nothing.
/// The test then keeps the values, and the plan's own filter takes over. Thread-safe.
class LentTest {
 public:
  /// Null unless the condition has one outcome for each value of one primitive field, or of one
  /// variant's path as text. The context must outlive each `Use`.
  static std::shared_ptr<LentTest> Make(duckdb::ClientContext& context,
                                        const duckdb::Expression& condition,
                                        const PathOfBinding& columns);

  /// Its value is the filter. While none lives, that keeps every row.
  using Use = std::shared_ptr<const Expression>;
  static Use Start(const std::shared_ptr<LentTest>& test);

  /// For when a scan has the filter. From then on, no row that reaches DuckDB fails the condition
  /// unless `needs_retest`.
  void NoteApplied() { is_applied_ = true; }
  bool needs_retest() const { return !is_applied_ || has_kept_untested_; }
  const ColumnPath& path() const { return path_; }

  /// For `Make`.
  LentTest(duckdb::ClientContext& context, ColumnPath path, std::string text,
           duckdb::unique_ptr<duckdb::Expression> condition);

 private:
  void Keep(const arrow::Array& values, bool are_rows, std::span<uint8_t> keep);
  void Evaluate(const arrow::Array& values, std::span<uint8_t> keep);

  duckdb::ClientContext& context_;
  const ColumnPath path_;
  const std::shared_ptr<arrow::Field> field_;
  const std::string text_;
  /// Of a chunk of one column.
  const duckdb::unique_ptr<duckdb::Expression> condition_;

  /// A reader may outlive its query, and so the context.
  std::shared_mutex uses_mutex_;
  int uses_ = 0;
  std::atomic<bool> is_applied_ = false;
  std::atomic<bool> has_kept_untested_ = false;
  /// Of those that were tested one by one.
  std::atomic<int64_t> rows_tested_ = 0;
  std::atomic<int64_t> rows_passed_ = 0;
};

/// `condition`, but true without being evaluated unless the test `needs_retest`.
duckdb::unique_ptr<duckdb::Expression> OnlyToRetest(
    std::shared_ptr<const LentTest> test, duckdb::unique_ptr<duckdb::Expression> condition);

}  // namespace calve::sql
