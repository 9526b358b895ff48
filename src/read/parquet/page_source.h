#pragma once

#include <arrow/util/type_fwd.h>

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "io/store.h"
#include "read/columns/growing_buffer.h"
#include "read/columns/selection.h"
#include "read/parquet/decryption.h"
#include "read/parquet/large_pages.h"
#include "read/parquet/page_header.h"

namespace calve::read::parquet_format {

struct Dictionary;

struct PageBody {
  /// Only a version 2 page keeps its levels apart.
  Bytes levels;
  Bytes rest;
};

/// A page with rows of several slices. The first to need it decompresses it for all.
struct SharedPage {
  explicit SharedPage(std::shared_ptr<runtime::MemoryAccount> account)
      : memory(std::move(account), 0) {}

  /// Guards the rest, which does not change once there is a body.
  std::mutex mutex;
  std::optional<PageBody> body;
  GrowingBuffer stored;
  GrowingBuffer inflated;
  runtime::Reservation memory;
};

/// The wanted pages of one column chunk: all of them as one run, or the dictionary and then each
/// wanted page as a run of its own. Copies share the bytes.
struct ChunkBytes {
  struct Run {
    /// The records that start in a single page, within the row group.
    RowSpan rows;
    /// Null where they were not fetched, and `range` is to be read from `file`.
    std::shared_ptr<arrow::Buffer> bytes;
    io::ByteRange range;
    std::shared_ptr<SharedPage> shared;
    /// Of its page among the chunk's data pages. Negative for a run from the chunk's start.
    int32_t ordinal = -1;

    int64_t size() const { return bytes ? bytes->size() : range.length; }
  };

  arrow::Compression::type codec = arrow::Compression::UNCOMPRESSED;
  bool by_page_index = false;
  std::vector<Run> runs;
  /// Where the runs without bytes are read from.
  std::shared_ptr<io::BytesAtHand> file;
  /// The slice's, where they are counted. It outlives the chunk.
  LargePages* large_pages = nullptr;
  /// Set where it is loaded already, and is in no run.
  std::shared_ptr<Dictionary> dictionary;
  std::optional<ChunkCipher> cipher;
};

/// Walks a chunk's dictionary and data pages. Not thread-safe.
class PageSource {
 public:
  /// The room that is left after a decompressed page, so that a decoder can pad it where it is.
  static constexpr int64_t kSpareRoom = 64;
  /// Read beyond what is needed: enough for the next header, and for several tiny pages.
  static constexpr int64_t kReadBeyond = 4 << 10;

  explicit PageSource(ChunkBytes chunk) : chunk_(std::move(chunk)) {}

  /// Then no record spans two pages, and a page need not follow the one before it.
  bool by_page_index() const { return chunk_.by_page_index; }
  const std::shared_ptr<Dictionary>& dictionary() const { return chunk_.dictionary; }
  /// Of the next page, within its run.
  int64_t offset() const { return offset_; }

  /// Moves ahead to the last run that starts at or before `row`, and gives its first row; nothing
  /// where that is the current run.
  std::optional<int64_t> JumpToward(int64_t row);

  /// The next page's header; null at the end.
  Result<const PageHeader*> Peek();
  /// The row that the page index gives for the page just peeked at.
  int64_t indexed_row() const { return chunk_.runs[run_].rows.first; }
  /// Passes over that page unread.
  void Drop();

  /// Checks and decompresses that page. The bytes last until the next `Peek`.
  Result<PageBody> Take();
  /// The same, but what follows the repetition levels may be left out, or hold anything.
  Result<PageBody> TakeRepetitions() { return Open(true); }
  /// The same for a dictionary page, in a buffer that the caller keeps.
  Result<GrowingBuffer> TakeDictionary();

 private:
  void StartRun(size_t run);
  /// Of the next page, as `cipher` counts them.
  int32_t Ordinal(const ChunkCipher& cipher) const;
  /// `left` bytes of the run remain.
  Result<PageHeader> DecryptHeader(const ChunkCipher& cipher, int64_t left);
  Result<PageBody> Open(bool only_repetitions);
  /// At least `size` bytes of the run from `offset` on, or all that is left of it.
  Result<Bytes> BytesAt(int64_t offset, int64_t size);

  ChunkBytes chunk_;
  size_t run_ = 0;
  int64_t offset_ = 0;
  int32_t pages_passed_ = 0;
  std::optional<PageHeader> header_;
  /// What was last read from the chunk's file, and where in it that starts.
  GrowingBuffer window_;
  int64_t window_offset_ = 0;
  GrowingBuffer decrypted_;
  GrowingBuffer inflated_;
  int64_t counted_ = 0;
};

}  // namespace calve::read::parquet_format
