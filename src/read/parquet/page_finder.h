#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "read/parquet/group_index.h"

namespace calve::read::parquet_format {

/// Finds where a few rows' pages lie in a chunk that has no offset index, by fetching little more
/// than the headers before them. Only an unbroken chain of headers from the chunk's start is
/// believed; guesses at where the next ones lie save round trips. The leaf must not be in a list or
/// map, whose headers do not tell their rows. Not thread-safe.
class PageFinder {
 public:
  /// `wanted` is not empty.
  PageFinder(const ChunkFacts& chunk, std::optional<ChunkCipher> cipher, int64_t group_rows,
             RowSet wanted);

  /// Follows the chain through what has come, and adds the ranges to fetch next. It adds none once
  /// it has found the pages or given up.
  void Advance(const stream::FileBytes& bytes, std::vector<io::ByteRange>& ranges);

  /// The data pages up to the last wanted one. None where the chunk is cheaper read through, or a
  /// header is unreadable.
  const std::vector<IndexedPage>& pages() const { return pages_; }
  /// Whether a wanted page refers to the dictionary.
  bool needs_dictionary() const { return needs_dictionary_; }

 private:
  bool has_arrived() const { return next_row_ >= wanted_.back().end(); }
  io::ByteRange HeaderAt(int64_t offset) const;
  /// Of the page at `next_byte_`.
  Result<PageHeader> ReadHeader(Bytes start) const;
  /// False where a header is unreadable.
  bool Follow(const stream::FileBytes& bytes);
  bool IsWorthARound(const io::AccessHints& hints) const;
  void Guess(std::vector<io::ByteRange>& ranges) const;

  const ChunkFacts& chunk_;
  const std::optional<ChunkCipher> cipher_;
  const int64_t group_rows_;
  const RowSet wanted_;
  std::vector<IndexedPage> pages_;
  int64_t next_byte_;
  int64_t next_row_ = 0;
  int64_t most_page_rows_ = 0;
  int64_t rounds_ = 0;
  bool needs_dictionary_ = false;
  bool has_ended_ = false;
};

}  // namespace calve::read::parquet_format
