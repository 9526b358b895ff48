#pragma once

#include <cstdint>
#include <functional>

#include "read/columns/growing_buffer.h"
#include "read/parquet/rle_decoder.h"

namespace parquet {
class ColumnDescriptor;
}

namespace calve::read::parquet_format {

/// Rewrites a page's values as plain ones, booleans as one byte each. It goes piece by piece, since
/// a delta-encoded page can stand for any number of times its size. The delta and split encodings
/// are decoded by libparquet. Not thread-safe.
class PlainRewriter {
 public:
  /// `leaf` and `encoded` must last until the next start.
  Status Start(const parquet::ColumnDescriptor& leaf, int32_t encoding, Bytes encoded,
               int32_t count);

  struct Piece {
    Bytes plain;
    int64_t count = 0;
  };
  /// The next values: about `bytes` of them, and at least one. They last until the next call.
  Result<Piece> Next(int64_t bytes);

 private:
  /// Appends this many values.
  std::function<Status(int32_t count, GrowingBuffer& out)> decode_;
  int32_t left_ = 0;
  int32_t values_at_once_ = 0;
  GrowingBuffer plain_;
};

}  // namespace calve::read::parquet_format
