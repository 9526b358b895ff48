#include "read/parquet/slice.h"

#include <algorithm>

namespace calve::read::parquet_format {
namespace {

// A dictionary's longest entry is the worst case and not the usual one, so it gets more room.
constexpr double kWorstCaseAllowance = 4;
// The footer gives only means. A leaf that passes its estimate this many times over has the window
// tried again with as many times fewer rows.
constexpr int64_t kOverrun = 8;
// Each retry seeks from the start of the chunk, so after this many the window stays small.
constexpr int kRetriesWhileRegrowing = 16;

}  // namespace

int64_t RowsWithin(const BatchLimits& limits, double row_bytes) {
  const double fitting = static_cast<double>(limits.bytes) / std::max(row_bytes, 1.0);
  return std::clamp<int64_t>(static_cast<int64_t>(fitting), 1,
                             std::min(limits.rows, limits.slice_rows));
}

Slice::Slice(const GroupPlace& place, RowSet wanted, ByLeaf<ChunkBytes> chunks)
    : place_(place),
      wanted_(std::move(wanted)),
      chunks_(std::move(chunks)),
      large_pages_(place.file.memory) {}

std::optional<RowSpan> Slice::rows() const {
  const int64_t first = wanted_.front().first;
  return RowSpan{place_.first_row + first, wanted_.back().end() - first};
}

expr::Bounds Slice::BoundsOf(const ColumnPlan& field) const {
  return GroupIndex(place_.file, place_.group).BoundsOf(field.field_id);
}

RowSet Slice::RowsLeft() const {
  return Intersection(wanted_, {{window_.first, place_.group.row_count - window_.first}});
}

Result<RowSpan> Slice::NextWindow(const BatchLimits& limits) {
  const int64_t from = window_.end();
  const auto span = std::ranges::upper_bound(wanted_, from, {}, &RowSpan::end);
  if (span == wanted_.end()) return RowSpan{};
  if (rows_at_once_ == 0) {
    ARROW_ASSIGN_OR_RAISE(const double row_bytes, MeasureRow());
    rows_at_once_ = RowsWithin(limits, row_bytes);
  }
  if (window_.count == most_rows_ && window_bytes_ < limits.bytes / kOverrun &&
      retries_ < kRetriesWhileRegrowing) {
    most_rows_ *= 2;
  }
  const int64_t first = std::max(from, span->first);
  window_ = {first, std::min({rows_at_once_, most_rows_, span->end() - first})};
  window_bytes_ = 0;
  LimitLeaves(limits);
  return RowSpan{place_.first_row + window_.first, window_.count};
}

Result<ArrayPtr> Slice::Read(size_t column, const Selection& selection) {
  Result<ArrayPtr> array = readers_[column]->Read(window_.first, selection);
  if (array.ok() && retries_ > 0) window_bytes_ += BytesHeld(**array);
  return array;
}

bool Slice::Shrink() {
  if (window_.count <= 1) return false;
  most_rows_ = std::max<int64_t>(window_.count / kOverrun, 1);
  ++retries_;
  window_.count = 0;
  rows_at_once_ = 0;
  return true;
}

// It starts the readers too, since only they know the dictionaries.
Result<double> Slice::MeasureRow() {
  const auto per_row = [&](int64_t total) {
    return static_cast<double>(std::max<int64_t>(total, 0)) /
           static_cast<double>(place_.group.row_count);
  };
  readers_.clear();
  readers_.resize(chunks_.size());
  sizes_.assign(chunks_.size(), {});
  large_pages_.Clear();
  double row_bytes = 0;
  for (size_t column = 0; column < chunks_.size(); ++column) {
    const ColumnLayout& layout = place_.file.columns[column];
    if (chunks_[column].size() < layout.leaves.size()) continue;
    std::vector<ChunkBytes> chunks = chunks_[column];
    for (ChunkBytes& chunk : chunks) chunk.large_pages = &large_pages_;
    readers_[column] =
        std::make_unique<ColumnReader>(place_.file.footer.schema(), layout, std::move(chunks));
    for (size_t leaf = 0; leaf < layout.leaves.size(); ++leaf) {
      const ChunkFacts& chunk = place_.group.chunks[layout.leaves[leaf].index];
      const uint32_t width = layout.leaves[leaf].conversion.value_or(Conversion{1, 1}).output_width;
      const double values = per_row(chunk.value_count);
      LeafSize& size = sizes_[column].emplace_back();
      size.per_value = width == Conversion::kVariable ? int64_t{sizeof(int32_t)} : width;
      size.values_per_row = values;
      size.per_row = values * static_cast<double>(size.per_value);
      if (width == Conversion::kVariable) {
        ARROW_ASSIGN_OR_RAISE(const int64_t widest, readers_[column]->WidestEntry(leaf));
        size.per_row += std::max(per_row(chunk.unpacked_size),
                                 values * static_cast<double>(widest) / kWorstCaseAllowance);
      }
      row_bytes += size.per_row;
    }
  }
  return row_bytes;
}

// A single row cannot be cut, so it may be as large as Arrow allows.
void Slice::LimitLeaves(const BatchLimits& limits) {
  for (size_t column = 0; column < sizes_.size(); ++column) {
    for (size_t leaf = 0; leaf < sizes_[column].size(); ++leaf) {
      const LeafSize& size = sizes_[column][leaf];
      int64_t most = INT64_MAX;
      if (window_.count > 1) {
        const double expected = size.per_row * static_cast<double>(window_.count);
        most = std::max(limits.bytes, kOverrun * static_cast<int64_t>(expected));
      }
      LeafReader& reader = readers_[column]->leaf_reader(leaf);
      reader.LimitBatch(most, size.per_value);
      // The footer may be wrong, but the rows of a larger window were measured to fit.
      reader.ExpectEntries(
          window_.count > 1 ? size.values_per_row * static_cast<double>(window_.count) : 0);
    }
  }
}

}  // namespace calve::read::parquet_format
