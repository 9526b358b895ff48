#pragma once

#include <cstdint>

#include "calve/output.h"
#include "output/encoding.h"

namespace calve::output {

/// How a writer divides its memory. A plain value.
struct Budget {
  static Budget For(const Encoding& encoding, const OutputOptions& options, int64_t max_file_bytes);

  int workers = 1;
  /// Arrow data at which a run ends. With zero each batch is one, so rows come out as they come in.
  int64_t run_bytes = 0;
  /// Arrow data after which the runs of all partitions end, full or not.
  int64_t gathered_bytes = 0;
  /// See `Target`.
  int64_t text_bytes = 0;
  /// Pieces that wait for their turn.
  int64_t window_bytes = 0;
  /// What a folder's unfinished files keep for their endings.
  int64_t endings_bytes = 0;
};

}  // namespace calve::output
