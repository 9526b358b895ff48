#pragma once

#include <arrow/record_batch.h>

#include "calve/metrics.h"

namespace calve {

/// One execution of a scan, as a stream of batches that all have the same schema.
///
/// Work starts with the first `ReadNext`, which also decodes on the calling thread. An error ends
/// the stream, and every later call repeats it. Batches belong to the caller and outlive the
/// reader. Destroying or closing a reader stops its work and returns its memory.
///
/// Call `ReadNext` and `Close` from one thread at a time; `Cancel` and `metrics` from any.
class Reader : public arrow::RecordBatchReader {
 public:
  /// Makes the current and every later `ReadNext` return a Cancelled status.
  virtual void Cancel() = 0;
  virtual Metrics metrics() const = 0;
};

}  // namespace calve
