#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>

#include "read/open_file.h"
#include "stream/execution.h"
#include "stream/unit.h"
#include "task/scan_task.h"

namespace calve::read {

/// The schema of the batches that a context's tasks give.
Result<std::shared_ptr<arrow::Schema>> OutputSchema(const task::ScanContext& context);

/// About how large a batch may be, under a memory limit.
int64_t BatchBytes(int64_t memory_limit);

/// For whoever wants to follow the loading of delete files. Either may be null.
struct DeleteHooks {
  MakeDeleteObserver observe;
  OnOpen on_open;
};

/// Turns the tasks of one execution into units for one stream, whose items are then
/// `arrow::RecordBatch`es. The units share their delete files, and may outlive this. Not
/// thread-safe.
class TaskUnits {
 public:
  /// With `keeps_order`, units reach the stream in the order in which they are queued.
  static Result<TaskUnits> Make(const stream::Execution& execution,
                                const task::ScanContextPtr& context, const ReadOptions& options,
                                bool keeps_order, DeleteHooks hooks = {});

  const std::shared_ptr<arrow::Schema>& schema() const { return schema_; }

  /// Prunes the units made so far and later by this filter too. Unlike the rest, thread-safe.
  void Narrow(expr::ExprPtr filter) const;

  /// Whether the task's unit would give its manifest's count, and not open the file. That ends once
  /// any file has turned out to be miscounted, so such tasks are best started after the others.
  bool TakesRecordedCount(const task::ScanTask& task) const;
  /// Whether a file has turned out to be miscounted. It may outlive this.
  std::shared_ptr<const std::atomic<bool>> has_miscount() const {
    return {settings_, &settings_->has_seen_miscount};
  }
  /// Fails where the task's context has other columns than the first one. A `selector` chooses the
  /// rows in place of the task's deletes, and the file is then always opened. The unit must
  /// reach its stream through `queue()`.
  Result<KeyedUnit> UnitFor(task::ScanTask task, std::shared_ptr<RowSelector> selector = nullptr);
  /// What the units load their deletes with. It lives as long as this, or any of them.
  DeleteLoader& deletes() const { return *settings_->deletes; }
  KeyQueue& queue() { return *queue_; }

 private:
  Status UseContextOf(const task::ScanTask& task);

  std::shared_ptr<ReadSettings> settings_;
  task::ScanContextPtr context_;
  std::shared_ptr<const OutputColumns> output_;
  std::shared_ptr<arrow::Schema> schema_;
  /// After the settings, whose loader it refers to.
  std::unique_ptr<KeyQueue> queue_;
};

}  // namespace calve::read
