#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "read/file_format.h"

namespace calve::read::orc_format {

/// What the stripes of one file share. Immutable and thread-safe once they exist. liborc's readers
/// are not, so each stripe makes its own from `tail`.
struct FileLayout {
  std::string tail;
  const FileProjection* projection = nullptr;
  /// ORC's ids of the leaves to read.
  std::list<uint64_t> leaves;
  /// By ORC's id: those leaves and all that encloses them.
  std::vector<bool> selected;
  bool has_unsized_decimal = false;
  /// liborc seeks no further than the footer's total of rows, even where that is wrong.
  bool can_seek = true;
  double bytes_per_row = 0;
  std::shared_ptr<runtime::Recorder> recorder;
};

/// Where one stripe lies.
struct StripePlace {
  uint64_t index = 0;
  RowSpan rows;
  io::ByteRange whole;
  io::ByteRange row_index;
  io::ByteRange footer;
};

/// `file` must outlive the reader.
std::unique_ptr<RowGroupReader> MakeStripeReader(const FileLayout& file, const StripePlace& place);

}  // namespace calve::read::orc_format
