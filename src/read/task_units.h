#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "stream/execution.h"
#include "stream/unit.h"
#include "task/scan_task.h"

namespace calve::read {

struct OutputColumns;
struct ReadSettings;

/// The schema of the batches that a context's tasks give.
Result<std::shared_ptr<arrow::Schema>> OutputSchema(const task::ScanContext& context);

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
  /// What the task's unit will set aside for equality deletes, less those of the task that was
  /// asked about before it, which are loaded by then.
  int64_t NewKeyBytes(const task::ScanTask& task);

 private:
  std::shared_ptr<const ReadSettings> settings_;
  task::ScanContextPtr context_;
  std::shared_ptr<const OutputColumns> output_;
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<format::ContentFilePtr> last_deletes_;
};

}  // namespace calve::read
