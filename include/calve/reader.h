#pragma once

#include <arrow/record_batch.h>

#include "calve/expression.h"
#include "calve/metrics.h"

namespace calve {

/// A batch and its place among those of its reader, counted from 0.
struct NumberedBatch {
  /// Null at the end.
  std::shared_ptr<arrow::RecordBatch> batch;
  int64_t number = 0;
};

/// One execution of a scan, as a stream of batches that all have the same schema.
///
/// Work starts with the first `ReadNext`, which also decodes on the calling thread. An error ends
/// the stream, and every later call repeats it. Batches belong to the caller and outlive the
/// reader. Destroying or closing a reader stops its work and returns its memory.
///
/// Thread-safe. Threads that call `ReadNext` at once each get batches of their own.
class Reader : public arrow::RecordBatchReader {
 public:
  /// For threads that read at once, and must then restore the reader's order. No number is left
  /// out, short of a failure.
  virtual arrow::Result<NumberedBatch> NextNumbered() = 0;
  arrow::Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    batch->reset();
    ARROW_ASSIGN_OR_RAISE(NumberedBatch next, NextNumbered());
    *batch = std::move(next.batch);
    return arrow::Status::OK();
  }
  /// Makes the current and every later `ReadNext` return a Cancelled status.
  virtual void Cancel() = 0;
  /// Says that rows which fail this filter are no longer needed, in place of any earlier call.
  /// Files and row groups that cannot match are then passed over, but other such rows still come.
  /// A time that names no zone is UTC here, and an empty filter needs every row again.
  virtual arrow::Status Narrow(const Expression& filter) = 0;
  virtual Metrics metrics() const = 0;
};

}  // namespace calve
