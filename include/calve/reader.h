#pragma once

#include <arrow/record_batch.h>

#include "calve/expression.h"
#include "calve/metrics.h"

namespace calve {

/// One execution of a scan, as a stream of batches that all have the same schema.
///
/// Work starts with the first `ReadNext`, which also decodes on the calling thread. An error ends
/// the stream, and every later call repeats it. Batches belong to the caller and outlive the
/// reader. Destroying or closing a reader stops its work and returns its memory.
///
/// Thread-safe. Threads that call `ReadNext` at once each get batches of their own.
class Reader : public arrow::RecordBatchReader {
 public:
  /// Makes the current and every later `ReadNext` return a Cancelled status.
  virtual void Cancel() = 0;
  /// Says that rows which fail this filter are no longer needed, in place of any earlier call.
  /// Files and row groups that cannot match are then passed over, but other such rows still come.
  /// A time that names no zone is UTC here, and an empty filter needs every row again.
  virtual arrow::Status Narrow(const Expression& filter) = 0;
  virtual Metrics metrics() const = 0;
};

}  // namespace calve
