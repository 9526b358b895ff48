#include "read/parquet/row_group.h"

#include <algorithm>

#include "read/parquet/column_reader.h"
#include "read/parquet/group_index.h"

namespace calve::read::parquet_format {
namespace {

// Putting columns off costs a round trip whenever a row matches, so it must stand to save this
// much, and this many times what the deciding columns take.
constexpr int64_t kMinDeferredBytes = 1 << 20;
constexpr int64_t kMinDeferredRatio = 2;
// A dictionary's longest entry is the worst case and not the usual one, so it gets more room.
constexpr double kWorstCaseAllowance = 4;
// The footer gives only means. A leaf that passes its estimate this many times over has the window
// tried again with as many times fewer rows.
constexpr int64_t kOverrun = 8;
// Each retry seeks from the start of the chunk, so after this many the window stays small.
constexpr int kRetriesWhileRegrowing = 16;

// The pages of one leaf that are to be read.
struct ChunkPlan {
  arrow::Compression::type codec = arrow::Compression::UNCOMPRESSED;
  bool by_page_index = false;
  std::vector<IndexedPage> runs;
  double values_per_row = 0;
  double stored_bytes_per_row = 0;
  // As decoded. A value of variable length counts its offset.
  int64_t bytes_per_value = 0;
  double bytes_per_row = 0;
};

class RowGroup final : public RowGroupReader {
 public:
  RowGroup(const FileLayout& file, const GroupFacts& group, int64_t first_row)
      : file_(file),
        group_(group),
        index_(file, group),
        rows_{first_row, group.row_count},
        wanted_{{0, rows_.count}},
        large_pages_(file.memory),
        readers_(file.columns.size()) {}

  std::optional<RowSpan> rows() const override { return rows_; }
  expr::Bounds BoundsOf(const ColumnPlan& field) const override {
    return index_.BoundsOf(field.field_id);
  }
  bool has_deferred() const override { return stage_ == Stage::kPartlyLoaded; }

  Result<std::optional<stream::Wait>> Load(stream::FileBytes& bytes,
                                           const LoadRequest& request) override {
    if (stage_ == Stage::kLoaded || (has_deferred() && request.may_defer)) return std::nullopt;
    if (stage_ == Stage::kNarrowing) {
      if (request.filter) {
        ARROW_ASSIGN_OR_RAISE(auto wait,
                              bytes.Want(index_.RangesFor(**request.filter, bytes.size())));
        if (wait) {
          has_waited_for_index_ = true;
          return wait;
        }
        Narrow(*request.filter, bytes);
      }
      if (wanted_.empty()) {
        stage_ = Stage::kLoaded;
        return std::nullopt;
      }
      ARROW_RETURN_NOT_OK(PlanChunks(bytes));
      stage_ = Stage::kLoading;
      defers_ = request.may_defer && !has_waited_for_index_ && IsWorthDeferring(request.deciding);
    }
    defers_ = defers_ && request.may_defer;
    std::vector<size_t> columns(request.deciding.begin(), request.deciding.end());
    if (!defers_) columns = AllColumns();
    ARROW_ASSIGN_OR_RAISE(auto wait, bytes.Want(RangesOf(columns)));
    std::shared_ptr<io::BytesAtHand> cached;
    if (wait) {
      cached = FindAtHand(bytes, wait->ranges);
      if (!cached) return wait;
    }
    ARROW_RETURN_NOT_OK(MakeReaders(columns, bytes, cached));
    window_.count = 0;
    stage_ = defers_ ? Stage::kPartlyLoaded : Stage::kLoaded;
    return std::nullopt;
  }

  Result<RowSpan> NextWindow(const BatchLimits& limits) override {
    const int64_t from = window_.end();
    const auto span = std::ranges::upper_bound(wanted_, from, {}, &RowSpan::end);
    if (span == wanted_.end()) return RowSpan{rows_.end(), 0};
    if (rows_at_once_ == 0) {
      ARROW_ASSIGN_OR_RAISE(rows_at_once_, RowsWithin(limits));
    }
    if (window_.count == most_rows_ && window_bytes_ < limits.bytes / kOverrun &&
        retries_ < kRetriesWhileRegrowing) {
      most_rows_ *= 2;
    }
    const int64_t first = std::max(from, span->first);
    window_ = {first, std::min({rows_at_once_, most_rows_, span->end() - first})};
    window_bytes_ = 0;
    LimitLeaves(limits);
    return RowSpan{rows_.first + window_.first, window_.count};
  }

  Result<ArrayPtr> Read(size_t column, const Selection& selection) override {
    Result<ArrayPtr> array = readers_[column]->Read(window_.first, selection);
    if (array.ok() && retries_ > 0) window_bytes_ += BytesHeld(**array);
    return array;
  }

  bool Shrink() override {
    if (window_.count <= 1) return false;
    most_rows_ = std::max<int64_t>(window_.count / kOverrun, 1);
    ++retries_;
    stage_ = Stage::kLoading;
    return true;
  }

 private:
  enum class Stage : uint8_t { kNarrowing, kLoading, kPartlyLoaded, kLoaded };

  void Narrow(const expr::ExprPtr& filter, const stream::FileBytes& bytes) {
    const expr::ExprPtr left = index_.ApplyBloomFilters(filter, bytes);
    wanted_ = index_.MatchingRows(left, bytes);
    if (left->op == expr::Op::kFalse) {
      file_.recorder->Add(&Metrics::row_groups_pruned_by_bloom_filter);
    } else {
      file_.recorder->Add(&Metrics::rows_pruned_by_page_index, rows_.count - CountRows(wanted_));
    }
  }

  Status PlanChunks(const stream::FileBytes& bytes) {
    const bool is_narrowed = CountRows(wanted_) < rows_.count;
    for (const ColumnLayout& column : file_.columns) {
      std::vector<ChunkPlan>& plans = chunks_.emplace_back();
      for (const ColumnLayout::Leaf& leaf : column.leaves) {
        const ChunkFacts& chunk = group_.chunks[leaf.index];
        if (!chunk.codec)
          return Status::NotImplemented("a column has an unknown compression codec");
        if (chunk.is_in_another_file) {
          return Status::NotImplemented("columns kept in another file are not supported");
        }
        const auto per_row = [&](int64_t total) {
          return static_cast<double>(std::max<int64_t>(total, 0)) /
                 static_cast<double>(rows_.count);
        };
        ChunkPlan& plan = plans.emplace_back(ChunkPlan{*chunk.codec,
                                                       false,
                                                       {{chunk.bytes, {0, rows_.count}}},
                                                       per_row(chunk.value_count),
                                                       per_row(chunk.unpacked_size)});
        if (is_narrowed) KeepWantedPages(index_.PagesOf(leaf.index, bytes), plan);
      }
    }
    return Status::OK();
  }

  void KeepWantedPages(const std::vector<IndexedPage>& pages, ChunkPlan& plan) const {
    if (pages.empty()) return;
    plan.by_page_index = true;
    // What lies before the first data page is the dictionary.
    io::ByteRange& dictionary = plan.runs.front().bytes;
    dictionary.length = pages.front().bytes.offset - dictionary.offset;
    for (const IndexedPage& page : pages) {
      if (Overlaps(wanted_, page.rows)) plan.runs.push_back(page);
    }
  }

  std::vector<size_t> AllColumns() const {
    std::vector<size_t> columns(chunks_.size());
    for (size_t i = 0; i < columns.size(); ++i) columns[i] = i;
    return columns;
  }

  std::vector<io::ByteRange> RangesOf(std::span<const size_t> columns) const {
    std::vector<io::ByteRange> ranges;
    for (const size_t column : columns) {
      for (const ChunkPlan& chunk : chunks_[column]) {
        for (const IndexedPage& run : chunk.runs) ranges.push_back(run.bytes);
      }
    }
    return ranges;
  }

  bool IsWorthDeferring(std::span<const size_t> deciding) const {
    const auto bytes_of = [&](std::span<const size_t> columns) {
      double total = 0;
      for (const io::ByteRange& range : RangesOf(columns))
        total += static_cast<double>(range.length);
      return total;
    };
    const double first = bytes_of(deciding);
    const double rest = bytes_of(AllColumns()) - first;
    return rest >= kMinDeferredBytes && rest >= kMinDeferredRatio * first;
  }

  std::shared_ptr<io::BytesAtHand> FindAtHand(const stream::FileBytes& bytes,
                                              std::span<const io::ByteRange> ranges) const {
    int64_t room = file_.most_bytes_in_place;
    for (const io::ByteRange& range : ranges) room -= range.length;
    if (room < 0) return nullptr;
    return file_.store->FindAtHand(bytes.uri(), bytes.size(), ranges, *file_.recorder);
  }

  Status MakeReaders(std::span<const size_t> columns, const stream::FileBytes& bytes,
                     const std::shared_ptr<io::BytesAtHand>& cached) {
    large_pages_.Clear();
    for (const size_t column : columns) {
      std::vector<ChunkBytes> chunks;
      for (const ChunkPlan& plan : chunks_[column]) {
        ChunkBytes& chunk = chunks.emplace_back(
            ChunkBytes{plan.codec, plan.by_page_index, {}, cached, &large_pages_});
        for (const IndexedPage& run : plan.runs) {
          chunk.runs.push_back({run.rows.first, nullptr, run.bytes});
          if (cached && !bytes.Has(run.bytes)) continue;
          ARROW_ASSIGN_OR_RAISE(chunk.runs.back().bytes, bytes.Get(run.bytes));
        }
      }
      readers_[column] = std::make_unique<ColumnReader>(file_.footer.schema(),
                                                        file_.columns[column], std::move(chunks));
    }
    rows_at_once_ = 0;
    return Status::OK();
  }

  Result<int64_t> RowsWithin(const BatchLimits& limits) {
    double row_bytes = 0;
    for (size_t column = 0; column < readers_.size(); ++column) {
      for (size_t leaf = 0; readers_[column] && leaf < chunks_[column].size(); ++leaf) {
        ChunkPlan& chunk = chunks_[column][leaf];
        const Conversion conversion =
            file_.columns[column].leaves[leaf].conversion.value_or(Conversion{1, 1});
        const bool is_variable = conversion.output_width == Conversion::kVariable;
        chunk.bytes_per_value = is_variable ? int64_t{sizeof(int32_t)} : conversion.output_width;
        chunk.bytes_per_row = chunk.values_per_row * static_cast<double>(chunk.bytes_per_value);
        if (is_variable) {
          ARROW_ASSIGN_OR_RAISE(const int64_t widest, readers_[column]->WidestEntry(leaf));
          chunk.bytes_per_row +=
              std::max(chunk.stored_bytes_per_row,
                       chunk.values_per_row * static_cast<double>(widest) / kWorstCaseAllowance);
        }
        row_bytes += chunk.bytes_per_row;
      }
    }
    const double fitting = static_cast<double>(limits.bytes) / std::max(row_bytes, 1.0);
    return std::clamp<int64_t>(static_cast<int64_t>(fitting), 1, limits.rows);
  }

  // A single row cannot be cut, so it may be as large as Arrow allows.
  void LimitLeaves(const BatchLimits& limits) {
    for (size_t column = 0; column < readers_.size(); ++column) {
      for (size_t leaf = 0; readers_[column] && leaf < chunks_[column].size(); ++leaf) {
        const ChunkPlan& chunk = chunks_[column][leaf];
        int64_t most = INT64_MAX;
        if (window_.count > 1) {
          const double expected = chunk.bytes_per_row * static_cast<double>(window_.count);
          most = std::max(limits.bytes, kOverrun * static_cast<int64_t>(expected));
        }
        readers_[column]->leaf_reader(leaf).LimitBatch(most, chunk.bytes_per_value);
      }
    }
  }

  const FileLayout& file_;
  const GroupFacts& group_;
  const GroupIndex index_;
  const RowSpan rows_;

  Stage stage_ = Stage::kNarrowing;
  bool has_waited_for_index_ = false;
  bool defers_ = false;
  // This and the window count from the start of the row group.
  RowSet wanted_;
  RowSpan window_;
  int64_t rows_at_once_ = 0;
  // Set once a window has turned out too large.
  int64_t most_rows_ = INT64_MAX;
  int64_t window_bytes_ = 0;
  int retries_ = 0;
  LargePages large_pages_;
  // By column, then leaf.
  std::vector<std::vector<ChunkPlan>> chunks_;
  std::vector<std::unique_ptr<ColumnReader>> readers_;
};

}  // namespace

std::unique_ptr<RowGroupReader> MakeRowGroupReader(const FileLayout& file, const GroupFacts& group,
                                                   int64_t first_row) {
  return std::make_unique<RowGroup>(file, group, first_row);
}

}  // namespace calve::read::parquet_format
