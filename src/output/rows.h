#pragma once

#include <arrow/record_batch.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace calve::output {

/// Some consecutive rows of a batch, which it shares. Far lighter than a slice.
struct RowRange {
  std::shared_ptr<arrow::RecordBatch> batch;
  int64_t first = 0;
  int64_t count = 0;

  std::shared_ptr<arrow::RecordBatch> Slice() const {
    return count == batch->num_rows() ? batch : batch->Slice(first, count);
  }
};

/// At least one range, and none of them empty.
using Rows = std::span<const RowRange>;

/// One batch's rows, by the folder that they go to.
struct SortedBatch {
  struct Part {
    /// Empty, or `a=1/b=2/`.
    std::string partition;
    RowRange rows;
  };
  std::vector<Part> parts;
  /// Of all its Arrow data.
  int64_t bytes = 0;
};

/// The rows that one thread encodes at a time: a row group, in Parquet.
struct Run {
  /// Its place in the output, from 0.
  int64_t number = 0;
  std::string partition;
  std::vector<RowRange> ranges;
};

}  // namespace calve::output
