#pragma once

#include <cstdint>
#include <mutex>
#include <vector>

#include "read/columns/arrays.h"
#include "read/columns/growing_buffer.h"

namespace calve::read::parquet_format {

/// A chunk's dictionary, as its kind of decoder wants it. Once filled it does not change, but for
/// `array`, so the slices of a row group share it among threads.
struct Dictionary {
  struct Entry {
    uint32_t offset;
    uint32_t length;
  };

  uint32_t size = 0;
  GrowingBuffer values;

  /// Of values of a fixed width: whether they have the table's type already.
  bool is_converted = false;

  /// Of values of variable length.
  std::vector<Entry> entries;
  int64_t widest = 0;
  int64_t mean_entry = 0;
  /// Whether all have one short length, and lie packed.
  bool is_uniform = false;

  /// Made for the first batch that keeps its indices.
  std::mutex array_mutex;
  ArrayPtr array;
};

}  // namespace calve::read::parquet_format
