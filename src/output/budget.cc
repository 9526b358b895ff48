#include "output/budget.h"

#include <algorithm>
#include <limits>

#include "calve/runtime.h"
#include "read/task_units.h"

namespace calve::output {
namespace {

constexpr int64_t kMebibyte = int64_t{1} << 20U;

// A scan leaves a quarter of the limit. This much more keeps a small limit from ruining the files.
constexpr int64_t kBeyondLimit = 96 * kMebibyte;
// What an allocator and a codec keep for each thread.
constexpr int64_t kWorkerOverhead = 8 * kMebibyte;

constexpr int64_t kSmallestGroup = 8 * kMebibyte;
constexpr int64_t kLargestGroup = 32 * kMebibyte;
// Plain text is written while it is still in the processor's cache. A codec needs more to work on.
constexpr int64_t kPlainText = kMebibyte / 2;
constexpr int64_t kCompressedText = 4 * kMebibyte;
// So that a file is nearly full when a piece no longer fits.
constexpr int64_t kFewestPiecesInFile = 8;

}  // namespace

Budget Budget::For(const Encoding& encoding, const OutputOptions& options, int64_t max_file_bytes) {
  const Runtime resolved({.memory_limit = options.memory_limit, .threads = options.threads});
  const int threads = encoding.is_parallel() ? resolved.threads() : 1;
  int64_t memory = resolved.memory_limit() / 4 + kBeyondLimit;

  Budget budget{.gathered_bytes = std::numeric_limits<int64_t>::max(), .endings_bytes = memory / 4};
  const bool is_partitioned = !options.partition_by.empty();
  if (is_partitioned) {
    budget.gathered_bytes = memory / 2;
    memory /= 2;
  }
  if (encoding.format == OutputFormat::kParquet || is_partitioned) {
    const int64_t share = (memory / threads - kWorkerOverhead) / 2;
    budget.run_bytes = std::clamp(share, kSmallestGroup, kLargestGroup);
  } else if (encoding.is_compressed_text() && encoding.compresses_apart()) {
    budget.run_bytes = kCompressedText / 2;
  }
  budget.text_bytes = encoding.is_compressed_text()
                          ? std::min(kCompressedText, max_file_bytes)
                          : std::min(kPlainText, max_file_bytes / kFewestPiecesInFile + 1);

  // A worker holds a run or a batch, and about as much again once that is encoded.
  const int64_t held =
      std::max({budget.run_bytes, read::BatchBytes(resolved.memory_limit()), budget.text_bytes});
  budget.workers =
      static_cast<int>(std::clamp<int64_t>(memory / (2 * held + kWorkerOverhead), 1, threads));
  budget.window_bytes = budget.workers * held;
  return budget;
}

}  // namespace calve::output
