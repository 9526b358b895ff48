#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>

#include "read/contrast.h"
#include "stream/execution.h"
#include "stream/unit.h"
#include "task/scan_task.h"

namespace calve::read {

class KeyForecast;
struct OutputColumns;
struct ReadSettings;

/// The schema of the batches that a context's tasks give.
Result<std::shared_ptr<arrow::Schema>> OutputSchema(const task::ScanContext& context);

/// About how large a batch may be, under a memory limit.
int64_t BatchBytes(int64_t memory_limit);

/// Turns the tasks of one execution into units for one stream, whose items are then
/// `arrow::RecordBatch`es. The units share their delete files, and may outlive this. Not
/// thread-safe.
class TaskUnits {
 public:
  static Result<TaskUnits> Make(const stream::Execution& execution,
                                const task::ScanContextPtr& context, const ReadOptions& options);

  const std::shared_ptr<arrow::Schema>& schema() const { return schema_; }

  /// Prunes the units made so far and later by this filter too. Unlike the rest, thread-safe.
  void Narrow(expr::ExprPtr filter) const;

  /// Fails where the task's context has other columns than the first one.
  Result<stream::UnitPtr> UnitFor(task::ScanTask task);
  /// The same, but the file is always opened, and with a contrast gives only the rows that differ.
  Result<stream::UnitPtr> FileUnitFor(task::ScanTask task, std::optional<Contrast> contrast);
  /// What the task's unit will set aside for equality deletes, less those of the tasks that were
  /// asked about shortly before it, which are loaded by then.
  int64_t NewKeyBytes(const task::ScanTask& task);

 private:
  Status UseContextOf(const task::ScanTask& task);

  std::shared_ptr<const ReadSettings> settings_;
  task::ScanContextPtr context_;
  std::shared_ptr<const OutputColumns> output_;
  std::shared_ptr<arrow::Schema> schema_;
  std::shared_ptr<KeyForecast> forecast_;
};

}  // namespace calve::read
