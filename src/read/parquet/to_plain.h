#pragma once

#include <cstdint>

#include "read/columns/growing_buffer.h"
#include "read/parquet/rle_decoder.h"

namespace parquet {
class ColumnDescriptor;
}

namespace calve::read::parquet_format {

/// Rewrites `count` values as plain ones into `out`, booleans as one byte each. The delta and
/// split encodings are decoded by libparquet. May throw.
Result<Bytes> ToPlain(const parquet::ColumnDescriptor& leaf, int32_t encoding, Bytes encoded,
                      int32_t count, GrowingBuffer& out);

}  // namespace calve::read::parquet_format
