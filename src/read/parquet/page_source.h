#pragma once

#include <arrow/util/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "io/store.h"
#include "read/columns/growing_buffer.h"
#include "read/parquet/large_pages.h"
#include "read/parquet/page_header.h"

namespace calve::read::parquet_format {

/// The wanted pages of one column chunk: all of them as one run, or, by the page index, the
/// dictionary and then each wanted page as a run of its own.
struct ChunkBytes {
  struct Run {
    /// Within the row group.
    int64_t first_row = 0;
    /// Null where they were not fetched, and `range` is to be read from `file`.
    std::shared_ptr<arrow::Buffer> bytes;
    io::ByteRange range;

    int64_t size() const { return bytes ? bytes->size() : range.length; }
  };

  arrow::Compression::type codec = arrow::Compression::UNCOMPRESSED;
  bool by_page_index = false;
  std::vector<Run> runs;
  /// Where the runs without bytes are read from.
  std::shared_ptr<io::BytesAtHand> file;
  /// The row group's, where they are counted. It outlives the chunk.
  LargePages* large_pages = nullptr;
};

/// Walks a chunk's dictionary and data pages. Not thread-safe.
class PageSource {
 public:
  /// The room that is left after a decompressed page, so that a decoder can pad it where it is.
  static constexpr int64_t kSpareRoom = 64;

  explicit PageSource(ChunkBytes chunk) : chunk_(std::move(chunk)) {}

  /// Then no record spans two pages, and a page need not follow the one before it.
  bool by_page_index() const { return chunk_.by_page_index; }

  /// Moves ahead to the last run that starts at or before `row`, and gives its first row; nothing
  /// where that is the current run.
  std::optional<int64_t> JumpToward(int64_t row);

  /// The next page's header; null at the end.
  Result<const PageHeader*> Peek();
  /// The row that the page index gives for the page just peeked at.
  int64_t indexed_row() const { return chunk_.runs[run_].first_row; }
  /// Passes over that page unread.
  void Drop();

  struct Body {
    /// Only a version 2 page keeps its levels apart.
    Bytes levels;
    Bytes rest;
  };
  /// Checks and decompresses that page. The bytes last until the next `Peek`.
  Result<Body> Take();
  /// The same for a dictionary page, in a buffer that the caller keeps.
  Result<GrowingBuffer> TakeDictionary();

 private:
  /// At least `size` bytes of the run from `offset` on, or all that is left of it.
  Result<Bytes> BytesAt(int64_t offset, int64_t size);

  ChunkBytes chunk_;
  size_t run_ = 0;
  int64_t offset_ = 0;
  std::optional<PageHeader> header_;
  /// What was last read from the chunk's file, and where in it that starts.
  GrowingBuffer window_;
  int64_t window_offset_ = 0;
  GrowingBuffer inflated_;
  int64_t counted_ = 0;
};

}  // namespace calve::read::parquet_format
