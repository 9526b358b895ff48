#pragma once

#include <arrow/type.h>

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "calve/reader.h"
#include "expr/bounds.h"
#include "scan/state.h"

namespace calve::scan {

/// A primitive field that an answer is about. A plain value.
struct Measured {
  expr::Term term;
  /// Under the name that was given.
  std::shared_ptr<arrow::Field> field;
  /// Where it is in the batches of a pass.
  arrow::FieldPath path;

  /// One value, of the field's type.
  Result<std::shared_ptr<arrow::Array>> ArrayOf(format::Literal value) const;
};

/// The reads, each of some of a scan's files, that lead to one answer. Thread-safe.
class Passes {
 public:
  struct Pass {
    std::shared_ptr<Reader> reader;
    /// Final once the reader has ended: whether a file had other rows than its manifest records.
    std::shared_ptr<const std::atomic<bool>> has_miscount;
  };

  /// Says which of the scan's tasks a pass reads. It is called on one other thread, and no more
  /// once the reader has given its end.
  struct Choice {
    /// Empty to read all.
    std::function<bool(const task::ScanTask&)> reads;
    /// Those to read after the last that was planned. May be empty.
    std::function<std::vector<task::ScanTask>()> also;
  };

  /// Each pass reads the columns of these names.
  static Result<std::unique_ptr<Passes>> Make(const ScanState& scan,
                                              const std::vector<std::string>& names,
                                              const ReadOptions& options);

  /// One for each name.
  const std::vector<Measured>& columns() const { return columns_; }
  /// Whether a file may stay closed for what its manifest says.
  bool may_skip() const { return request_.context->prune && !request_.context->limit; }

  Result<Pass> Plan(Choice choice);
  /// Some of those that `Plan` did not read.
  Result<Pass> Read(std::vector<task::ScanTask> tasks);

  /// Later passes too.
  void Cancel();
  Metrics metrics() const;

 private:
  Result<Pass> Start(stream::Execution execution, std::unique_ptr<task::TaskSource> source);

  std::shared_ptr<const TableState> table_;
  plan::PlanRequest request_;
  ReadOptions options_;
  std::vector<Measured> columns_;

  // Guards the rest.
  mutable std::mutex mutex_;
  std::vector<std::shared_ptr<Reader>> readers_;
  bool is_cancelled_ = false;
};

expr::Bounds BoundsIn(const task::ScanTask& task, const Measured& column);

/// Fails where the sum overflows.
Status AddRows(int64_t& sum, int64_t rows);

}  // namespace calve::scan
