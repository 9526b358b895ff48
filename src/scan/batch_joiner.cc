#include "scan/batch_joiner.h"

#include <algorithm>
#include <utility>

#include "runtime/recycling_pool.h"

namespace calve::scan {
namespace {

constexpr int64_t kFewestRowsToDecode = 8192;
// Each part costs memory of its own, however few its rows.
constexpr int64_t kBytesPerPartAndColumn = 256;

}  // namespace

int64_t BatchJoiner::RowsToDecode(int64_t rows) {
  return rows * std::max<int64_t>(kFewestRowsToDecode / rows, 1);
}

Result<std::shared_ptr<arrow::RecordBatch>> BatchJoiner::Join(const Parts& parts) {
  if (parts.size() == 1) return parts.front();
  return arrow::ConcatenateRecordBatches(parts, runtime::RecyclingPool());
}

void BatchJoiner::Add(const std::shared_ptr<arrow::RecordBatch>& batch, int64_t bytes) {
  const int64_t rows = batch->num_rows();
  // Else one short batch, at the end of a file, would have every later one copied.
  const bool is_full_enough =
      rows <= rows_ && (2 * bytes >= bytes_ || (RowsToDecode(rows_) == rows_ && 2 * rows >= rows_));
  if (is_full_enough) {
    Flush();
    made_.push_back({batch});
    return;
  }
  for (int64_t first = 0; first < rows;) {
    const int64_t count = std::min(rows - first, rows_ - filled_rows_);
    const int64_t share = bytes / rows * count + kBytesPerPartAndColumn * batch->num_columns();
    if (filled_bytes_ + share > bytes_ && filled_rows_ > 0) {
      Flush();
      continue;
    }
    filling_.push_back(count == rows ? batch : batch->Slice(first, count));
    first += count;
    filled_rows_ += count;
    filled_bytes_ += share;
    if (filled_rows_ == rows_) Flush();
  }
}

void BatchJoiner::Flush() {
  if (!filling_.empty()) made_.push_back(std::exchange(filling_, {}));
  filled_rows_ = filled_bytes_ = 0;
}

BatchJoiner::Parts BatchJoiner::Take() {
  Parts parts = std::move(made_.front());
  made_.pop_front();
  return parts;
}

}  // namespace calve::scan
