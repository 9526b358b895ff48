#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "read/parquet/slice.h"

namespace calve::read::parquet_format {

/// Fetches one leaf's chunk from front to back, and hands its pages to one slice after another. It
/// keeps only the bytes that a later slice needs. Rows count from the start of the row group. Not
/// thread-safe.
class ChunkCutter {
 public:
  /// `whole` has no bytes yet. Unless it is by the page index, the pages' headers tell their rows.
  ChunkCutter(const GroupPlace& place, const ColumnLayout::Leaf& leaf, const ChunkBytes& whole);
  ChunkCutter(ChunkCutter&&) noexcept;
  ~ChunkCutter();

  /// Adds to `ranges` what the rows before `end_row` likely need, as far as it is not here; if that
  /// is anything, then at least `least_bytes`.
  void Ask(int64_t end_row, int64_t least_bytes, std::vector<io::ByteRange>& ranges);
  /// `bytes` has what was last asked for.
  void Receive(const stream::FileBytes& bytes);
  /// Takes all that is left from `bytes`, if it is there.
  void ReceiveIfWhole(const stream::FileBytes& bytes);
  /// Nothing more is fetched: the pages are read from here.
  void ReadInPlace(std::shared_ptr<io::BytesAtHand> file);
  /// What has not been asked for.
  std::vector<io::ByteRange> Unasked() const;

  /// Whether the dictionary and the pages of all rows before `end_row` are here.
  Result<bool> Reaches(int64_t end_row);
  /// Of a slice that starts at this row, which is reached. Each passes over its page's earlier
  /// rows.
  int64_t FewestRowsFrom(int64_t row) const;
  /// The pages of these rows, which are reached. No later call has earlier rows.
  ChunkBytes Cut(RowSpan rows);

 private:
  class Pieces;

  struct Page {
    io::ByteRange bytes;
    /// The records that start in it.
    RowSpan rows;
    int32_t ordinal = 0;
    /// Whether it starts with the rest of an earlier record.
    bool continues = false;
    int64_t most_slices = INT64_MAX;
    std::shared_ptr<SharedPage> shared;
  };

  int64_t LikelyEnd(int64_t end_row) const;
  std::vector<io::ByteRange> UnaskedBefore(int64_t end) const;
  Result<bool> Walk(int64_t end_row);
  Status LoadDictionary();

  const GroupPlace place_;
  const ColumnLayout::Leaf& leaf_;
  const ChunkFacts& chunk_;
  const bool is_repeated_;
  const arrow::Compression::type codec_;
  const std::optional<ChunkCipher> cipher_;

  // Offsets in the file. A walk has stopped for want of the bytes before `needed_to_`.
  int64_t asked_to_;
  int64_t received_to_;
  int64_t needed_to_;
  std::shared_ptr<Pieces> pieces_;
  std::vector<io::ByteRange> asked_;

  // Null with a page index.
  std::unique_ptr<PageSource> walker_;
  int64_t rows_walked_ = 0;
  int32_t pages_walked_ = 0;
  io::ByteRange dictionary_page_{0, 0};
  std::shared_ptr<Dictionary> dictionary_;
  runtime::Reservation dictionary_memory_;
  std::deque<Page> pages_;
};

}  // namespace calve::read::parquet_format
