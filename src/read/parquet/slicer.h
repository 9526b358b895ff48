#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "read/parquet/chunk_cutter.h"

namespace calve::read::parquet_format {

/// Fetches a large row group in rounds, and cuts it into slices. Each slice holds the bytes of its
/// own pages, and can be decoded beside the others. How large a round is follows the memory at
/// hand; where the slices are cut does not. Not thread-safe.
class Slicer {
 public:
  /// The slices that all threads are decoding must fit the room that an ordered stream has.
  static constexpr int64_t kBatchesInSlice = 2;
  /// So that threads start on the first slices while the headers of later ones are walked.
  static constexpr size_t kSlicesAtOnce = 8;

  static int64_t RoundBytes(int threads, int64_t leaves, int64_t memory_share);
  /// A round's wait, with each piece to be a buffer of its own.
  static stream::Wait InPieces(stream::Wait wait, bool has_sequel);

  /// `chunks` have no bytes yet. Takes from `bytes` those that are there whole.
  Slicer(const GroupPlace& place, RowSet wanted, const ByLeaf<ChunkBytes>& chunks,
         const stream::FileBytes& bytes);

  /// As `RowGroupReader::Load`: with no wait, there are slices to take.
  Result<std::optional<stream::Wait>> Load(stream::FileBytes& bytes, const LoadRequest& request);
  Slices Take() { return {std::exchange(slices_, {}), wanted_.empty()}; }

 private:
  template <typename Visit>
  void ForEachCutter(const Visit& visit);
  std::vector<io::ByteRange> Unasked();
  Result<bool> Reaches(int64_t end_row);
  Status Measure(const LoadRequest& request);
  int64_t EndOfSlice();
  std::unique_ptr<Slice> Cut(RowSpan rows);
  Result<std::optional<stream::Wait>> AskForRound(const stream::FileBytes& bytes, int64_t end_row,
                                                  bool starts_small);

  const GroupPlace place_;
  // The rows that are in no slice yet.
  RowSet wanted_;
  ByLeaf<ChunkCutter> cutters_;
  // Zero until the dictionaries are here.
  int64_t window_rows_ = 0;
  int64_t windows_in_slice_ = 0;
  int64_t most_windows_in_slice_ = 0;
  int64_t last_round_bytes_ = 0;
  // For a consumer that may want few rows. It grows with each round that gives a slice.
  int64_t small_round_bytes_ = 2 << 20;
  std::vector<std::unique_ptr<RowGroupReader>> slices_;
};

}  // namespace calve::read::parquet_format
