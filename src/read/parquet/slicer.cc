#include "read/parquet/slicer.h"

#include <algorithm>

#include "stream/fetch.h"

namespace calve::read::parquet_format {
namespace {

// One round is under way at a time, so it must outlast the wait for the next.
constexpr int64_t kRoundBytesPerThread = 32 << 20;
constexpr int64_t kRoundsInShare = 4;
constexpr int64_t kSmallestRound = 1 << 20;
constexpr int64_t kRoundGrowth = 4;
// What a leaf asks for at least, where the round has that much for each.
constexpr int64_t kWorthARequest = 1 << 20;
constexpr int64_t kShortestRequest = 16 << 10;
// Each piece is a buffer of its own, which goes with the last slice that needs it.
constexpr int64_t kPieceBytes = 4 << 20;

}  // namespace

int64_t Slicer::RoundBytes(int threads, int64_t leaves, int64_t memory_share) {
  const int64_t best = std::max(kRoundBytesPerThread * threads, leaves * kWorthARequest);
  return std::max(std::min(best, memory_share / kRoundsInShare), kSmallestRound);
}

stream::Wait Slicer::InPieces(stream::Wait wait, bool has_sequel) {
  for (const io::ByteRange& range : std::exchange(wait.ranges, {})) {
    for (int64_t at = range.offset; at < range.end(); at += kPieceBytes) {
      wait.ranges.push_back({at, std::min(kPieceBytes, range.end() - at)});
    }
  }
  wait.units_fed = 1 + stream::TotalLength(wait.ranges) / kPieceBytes;
  wait.has_sequel = has_sequel;
  return wait;
}

template <typename Visit>
void Slicer::ForEachCutter(const Visit& visit) {
  for (std::vector<ChunkCutter>& column : cutters_) std::ranges::for_each(column, visit);
}

Slicer::Slicer(const GroupPlace& place, RowSet wanted, const ByLeaf<ChunkBytes>& chunks,
               const stream::FileBytes& bytes)
    : place_(place), wanted_(std::move(wanted)), cutters_(chunks.size()) {
  for (size_t column = 0; column < chunks.size(); ++column) {
    for (size_t leaf = 0; leaf < chunks[column].size(); ++leaf) {
      cutters_[column]
          .emplace_back(place, place.file.columns[column].leaves[leaf], chunks[column][leaf])
          .ReceiveIfWhole(bytes);
    }
  }
  const std::vector<io::ByteRange> ranges = Unasked();
  if (ranges.empty()) return;
  if (const auto at_hand = place.file.FindAtHand(bytes, ranges)) {
    ForEachCutter([&](ChunkCutter& cutter) { cutter.ReadInPlace(at_hand); });
  }
}

std::vector<io::ByteRange> Slicer::Unasked() {
  std::vector<io::ByteRange> ranges;
  ForEachCutter([&](const ChunkCutter& cutter) {
    std::ranges::copy(cutter.Unasked(), std::back_inserter(ranges));
  });
  return ranges;
}

Result<std::optional<stream::Wait>> Slicer::Load(stream::FileBytes& bytes,
                                                 const LoadRequest& request) {
  while (!wanted_.empty() && slices_.size() < kSlicesAtOnce) {
    ForEachCutter([&](ChunkCutter& cutter) { cutter.Receive(bytes); });
    bytes.DropParts();
    const int64_t first = wanted_.front().first;
    int64_t end = first + 1;
    ARROW_ASSIGN_OR_RAISE(bool is_here, Reaches(end));
    if (is_here) {
      if (window_rows_ == 0) ARROW_RETURN_NOT_OK(Measure(request));
      end = EndOfSlice();
      ARROW_ASSIGN_OR_RAISE(is_here, Reaches(end));
    }
    if (is_here) {
      slices_.push_back(Cut({first, end - first}));
      place_.file.recorder->Add(&Metrics::slices);
      small_round_bytes_ = std::max(small_round_bytes_, kRoundGrowth * last_round_bytes_);
      windows_in_slice_ = std::min(2 * windows_in_slice_, most_windows_in_slice_);
    } else if (!slices_.empty()) {
      break;
    } else {
      ARROW_ASSIGN_OR_RAISE(auto wait, AskForRound(bytes, end, request.starts_small));
      if (wait) return wait;
    }
  }
  return std::nullopt;
}

// Every leaf is asked, since each then knows how far it has come.
Result<bool> Slicer::Reaches(int64_t end_row) {
  bool all = true;
  for (size_t column = 0; column < cutters_.size(); ++column) {
    for (ChunkCutter& cutter : cutters_[column]) {
      const Result<bool> reaches = cutter.Reaches(end_row);
      if (!reaches.ok()) return place_.file.columns[column].Named(reaches.status());
      all = all && *reaches;
    }
  }
  return all;
}

Status Slicer::Measure(const LoadRequest& request) {
  const BatchLimits& limits = request.limits;
  ARROW_ASSIGN_OR_RAISE(const double row_bytes, Cut({wanted_.front().first, 0})->MeasureRow());
  window_rows_ = RowsWithin(limits, row_bytes);
  const int64_t slice_rows =
      RowsWithin({INT64_MAX, kBatchesInSlice * limits.bytes, limits.slice_rows}, row_bytes);
  most_windows_in_slice_ = std::max<int64_t>((slice_rows + window_rows_ / 2) / window_rows_, 1);
  windows_in_slice_ = request.starts_small ? 1 : most_windows_in_slice_;
  return Status::OK();
}

// At the end of a window, so that slicing cuts no batch short.
int64_t Slicer::EndOfSlice() {
  int64_t rows = windows_in_slice_ * window_rows_;
  ForEachCutter([&](const ChunkCutter& cutter) {
    rows = std::max(rows, cutter.FewestRowsFrom(wanted_.front().first));
  });
  for (const RowSpan& span : wanted_) {
    const int64_t taken = (rows + window_rows_ - 1) / window_rows_ * window_rows_;
    if (rows <= span.count) return span.first + std::min(taken, span.count);
    rows -= span.count;
  }
  return wanted_.back().end();
}

std::unique_ptr<Slice> Slicer::Cut(RowSpan rows) {
  ByLeaf<ChunkBytes> chunks(cutters_.size());
  for (size_t column = 0; column < cutters_.size(); ++column) {
    for (ChunkCutter& cutter : cutters_[column]) chunks[column].push_back(cutter.Cut(rows));
  }
  auto slice = std::make_unique<Slice>(place_, Intersection(wanted_, {rows}), std::move(chunks));
  wanted_ = Intersection(wanted_, {{rows.end(), place_.group.row_count - rows.end()}});
  return slice;
}

Result<std::optional<stream::Wait>> Slicer::AskForRound(const stream::FileBytes& bytes,
                                                        int64_t end_row, bool starts_small) {
  int64_t leaves = 0;
  ForEachCutter([&](const ChunkCutter&) { ++leaves; });
  int64_t size = RoundBytes(place_.file.threads, leaves, place_.file.memory->share());
  if (starts_small) size = std::min(size, small_round_bytes_);
  last_round_bytes_ = size;

  const int64_t rounds = 1 + (stream::TotalLength(Unasked()) - 1) / size;
  const int64_t first = wanted_.front().first;
  const int64_t last_row = first + (wanted_.back().end() - first + rounds - 1) / rounds;
  const int64_t least = std::clamp(size / leaves / 2, kShortestRequest, kWorthARequest);
  std::vector<io::ByteRange> ranges;
  ForEachCutter(
      [&](ChunkCutter& cutter) { cutter.Ask(std::max(end_row, last_row), least, ranges); });
  if (ranges.empty())
    return Status::Invalid("a column's pages run past its end: the file is damaged");

  // What lies between two leaves' ranges is fetched again in a later round.
  const int64_t merge_gap = std::min(bytes.hints().merge_gap, rounds == 1 ? INT64_MAX : least / 4);
  ARROW_ASSIGN_OR_RAISE(auto wait, bytes.Want(std::move(ranges), merge_gap));
  if (!wait) return wait;
  return InPieces(std::move(*wait),
                  wanted_.back().end() > std::max(end_row, last_row) && !Unasked().empty());
}

}  // namespace calve::read::parquet_format
