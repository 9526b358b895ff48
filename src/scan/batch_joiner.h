#pragma once

#include <arrow/record_batch.h>

#include <cstdint>
#include <deque>

#include "base/status.h"

namespace calve::scan {

/// Regroups rows, in their order, into batches of the size that was asked for. What it makes
/// depends only on the batches that it is given. Not thread-safe.
class BatchJoiner {
 public:
  /// A batch that is still to be joined from these.
  using Parts = arrow::RecordBatchVector;

  BatchJoiner(int64_t rows, int64_t bytes) : rows_(rows), bytes_(bytes) {}

  /// The size to decode at. Small batches are cheaper as cuts of a larger one.
  static int64_t RowsToDecode(int64_t rows);
  /// Copies, unless there is one part.
  static Result<std::shared_ptr<arrow::RecordBatch>> Join(const Parts& parts);

  void Add(const std::shared_ptr<arrow::RecordBatch>& batch, int64_t bytes);
  /// Ends the batch that is being filled.
  void Flush();

  bool is_filling() const { return !filling_.empty(); }
  bool has_batch() const { return !made_.empty(); }
  Parts Take();

 private:
  const int64_t rows_;
  const int64_t bytes_;
  Parts filling_;
  int64_t filled_rows_ = 0;
  int64_t filled_bytes_ = 0;
  std::deque<Parts> made_;
};

}  // namespace calve::scan
