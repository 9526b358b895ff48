#pragma once

#include <functional>

#include "calve/reader.h"
#include "output/gatherer.h"

namespace calve::output {

/// What workers do outside their lock. Both are called from several threads at once.
struct WorkerSteps {
  std::function<Result<SortedBatch>(const std::shared_ptr<arrow::RecordBatch>&)> sort;
  std::function<Status(Run)> write;
};

/// Reads `reader` to its end on up to `workers` threads, the caller's among them. Each takes a
/// batch, hands it to `gatherer` in the reader's order, and writes any run that is then complete.
/// No thread outlives the call. A step's failure cancels the reader.
Status RunWorkers(int workers, Reader& reader, Gatherer& gatherer, const WorkerSteps& steps);

}  // namespace calve::output
