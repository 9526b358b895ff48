#include "read/parquet/row_group.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "read/parquet/dictionary_sieve.h"
#include "read/parquet/page_finder.h"
#include "read/parquet/slicer.h"

namespace calve::read::parquet_format {
namespace {

// Putting columns off costs a round trip whenever a row matches, so it must stand to save this
// much, and this many times what the deciding columns take.
constexpr int64_t kMinDeferredBytes = 1 << 20;
constexpr int64_t kMinDeferredRatio = 2;
// Dictionaries that rule nothing out are fetched and decoded twice, so the row group must be this
// many times their size, and worth a round trip. Tiny ones that are here already cost nothing.
constexpr int64_t kMinSievedRatio = 8;
constexpr int64_t kMinSievedBytes = 64 << 10;
constexpr int64_t kTinyDictionaries = 8 << 10;
// Less than this is fetched at once, even for a consumer that may want few rows.
constexpr int64_t kSmallFetch = 2 << 20;
// A row group that stores more than this, or inflates to more than so many batches, is sliced.
constexpr int64_t kLargeFetch = 8 << 20;
constexpr int64_t kBatchesInLargeGroup = 3;

// Finds the pages that are wanted. It reads a few of them itself, and has many sliced.
class RowGroup final : public RowGroupReader {
 public:
  explicit RowGroup(const GroupPlace& place)
      : place_(place), index_(place.file, place.group), wanted_{{0, place.group.row_count}} {}

  std::optional<RowSpan> rows() const override {
    return RowSpan{place_.first_row, place_.group.row_count};
  }
  expr::Bounds BoundsOf(const ColumnPlan& field) const override {
    return index_.BoundsOf(field.field_id);
  }
  bool has_deferred() const override { return defers_ && whole_; }

  Result<std::optional<stream::Wait>> Load(stream::FileBytes& bytes,
                                           const LoadRequest& request) override {
    if (slicer_) return slicer_->Load(bytes, request);
    if (has_deferred() && !request.may_defer) {
      wanted_ = std::exchange(whole_, nullptr)->RowsLeft();
      defers_ = false;
    }
    if (whole_ || wanted_.empty()) return std::nullopt;
    if (!is_narrowed_) {
      ARROW_ASSIGN_OR_RAISE(auto wait, Narrow(bytes, request));
      if (wait || wanted_.empty()) return wait;
      ARROW_RETURN_NOT_OK(PlanChunks(bytes, CountRows(wanted_) < place_.group.row_count));
      defers_ = request.may_defer && !has_waited_for_index_ && !is_likely_to_match_ &&
                IsWorthDeferring(request.deciding);
    }
    if (defers_) return LoadWhole(request.deciding, bytes);
    if (request.only_rows && bytes.hints().is_far) {
      ARROW_ASSIGN_OR_RAISE(auto wait, FindUnindexedPages(bytes));
      if (wait) return wait;
      ARROW_RETURN_NOT_OK(PlanChunks(bytes, CountRows(wanted_) < place_.group.row_count));
    }
    if (!IsLarge(request)) return LoadWhole(AllColumns(), bytes);

    // Without its offset index, a list's pages tell their rows only once they are inflated.
    ARROW_ASSIGN_OR_RAISE(auto wait, bytes.Want(index_.OffsetIndexes(bytes.size(), true)));
    if (wait) return wait;
    ARROW_RETURN_NOT_OK(PlanChunks(bytes, CountRows(wanted_) < place_.group.row_count, true));
    ARROW_RETURN_NOT_OK(bytes.Want(RangesOf(AllColumns())));
    slicer_.emplace(place_, wanted_, std::exchange(chunks_, {}), bytes);
    return slicer_->Load(bytes, request);
  }

  Slices TakeSlices() override { return slicer_ ? slicer_->Take() : Slices(); }

  Result<RowSpan> NextWindow(const BatchLimits& limits) override {
    return whole_ ? whole_->NextWindow(limits) : RowSpan{};
  }
  Result<ArrayPtr> Read(size_t column, const Selection& selection) override {
    return whole_->Read(column, selection);
  }
  bool Shrink() override { return whole_->Shrink(); }

 private:
  Result<std::optional<stream::Wait>> Narrow(const stream::FileBytes& bytes,
                                             const LoadRequest& request) {
    const int64_t rows = place_.group.row_count;
    std::vector<io::ByteRange> ranges;
    if (request.filter) {
      ranges = index_.RangesFor(**request.filter, bytes.size());
    } else if ((request.most_rows < rows || request.only_rows) && bytes.size() > kSmallFetch) {
      ranges = index_.OffsetIndexes(bytes.size());
    }
    has_waited_for_index_ |=
        !std::ranges::all_of(ranges, [&](const io::ByteRange& range) { return bytes.Has(range); });
    ARROW_ASSIGN_OR_RAISE(const auto sieve, SieveFor(bytes, request));
    if (sieve) std::ranges::copy(sieve->Ranges(), std::back_inserter(ranges));
    ARROW_ASSIGN_OR_RAISE(auto wait, bytes.Want(std::move(ranges)));
    if (wait) return wait;
    is_narrowed_ = true;
    if (!request.filter) {
      wanted_ = {{0, std::min(request.most_rows, rows)}};
      if (request.only_rows) {
        wanted_ = Intersection(*request.only_rows, {{place_.first_row, wanted_.front().count}});
        for (RowSpan& span : wanted_) span.first -= place_.first_row;
      }
      return std::nullopt;
    }
    const expr::ExprPtr left = index_.ApplyBloomFilters(*request.filter, bytes);
    wanted_ = index_.MatchingRows(left, bytes);
    ARROW_RETURN_NOT_OK(index_.fault());
    if (left->op == expr::Op::kFalse) {
      place_.file.recorder->Add(&Metrics::row_groups_pruned_by_bloom_filter);
    } else if (sieve && !wanted_.empty() && sieve->RulesOut(chunks_, bytes, *request.verdicts)) {
      wanted_.clear();
      place_.file.recorder->Add(&Metrics::row_groups_pruned_by_dictionary);
    } else {
      place_.file.recorder->Add(&Metrics::rows_pruned_by_page_index, rows - CountRows(wanted_));
    }
    is_likely_to_match_ = sieve && sieve->is_thorough();
    return std::nullopt;
  }

  // Nothing where the dictionaries are not worth a look. Else the whole chunks are planned.
  Result<std::optional<DictionarySieve>> SieveFor(const stream::FileBytes& bytes,
                                                  const LoadRequest& request) {
    if (!request.filter) return std::nullopt;
    DictionarySieve sieve(place_, **request.filter);
    if (!sieve.may_rule_out()) return std::nullopt;
    ARROW_RETURN_NOT_OK(PlanChunks(bytes, false));
    double size = 0;
    bool are_here = true;
    for (const io::ByteRange& range : sieve.Ranges()) {
      size += static_cast<double>(range.length);
      are_here = are_here && bytes.Has(range);
    }
    const double all = BytesOf(AllColumns());
    const bool is_small_part = all >= kMinSievedRatio * size;
    if (are_here ? is_small_part || size <= kTinyDictionaries
                 : is_small_part && all >= kMinSievedBytes &&
                       (!bytes.hints().is_far || IsWorthAskingFar(sieve, request))) {
      return sieve;
    }
    return std::nullopt;
  }

  // Comparisons mostly match where the bounds allow it, so they get no round trip of their own:
  // dictionaries go with the index, or in place of the deciding columns.
  bool IsWorthAskingFar(const DictionarySieve& sieve, const LoadRequest& request) const {
    if (has_waited_for_index_) return true;
    const bool would_defer = request.may_defer && IsWorthDeferring(request.deciding);
    return would_defer ? sieve.is_thorough() : sieve.decides_code();
  }

  // A local file's headers are walked in place.
  Result<std::optional<stream::Wait>> FindUnindexedPages(const stream::FileBytes& bytes) {
    for (const ColumnLayout& column : place_.file.columns) {
      for (const ColumnLayout::Leaf& leaf : column.leaves) {
        const ChunkFacts& chunk = place_.group.chunks[leaf.index];
        if (chunk.offset_index.length > 0 || index_.IsRepeated(leaf.index)) continue;
        finders_.try_emplace(leaf.index, chunk, place_.file.CipherOf(place_.group, leaf.index),
                             place_.group.row_count, wanted_);
      }
    }
    std::vector<io::ByteRange> ranges;
    for (auto& [leaf, finder] : finders_) finder.Advance(bytes, ranges);
    return bytes.Want(std::move(ranges), /*merge_gap=*/0);
  }

  // The offset index is relied on only where it gains something.
  Status PlanChunks(const stream::FileBytes& bytes, bool skips_pages, bool slices = false) {
    chunks_.clear();
    for (const ColumnLayout& column : place_.file.columns) {
      std::vector<ChunkBytes>& plans = chunks_.emplace_back();
      for (const ColumnLayout::Leaf& leaf : column.leaves) {
        const ChunkFacts& chunk = place_.group.chunks[leaf.index];
        if (chunk.key == ChunkFacts::Key::kOwn) {
          return column.Named(Status::NotImplemented(
              "it is encrypted under a key of its own, and Iceberg records only one for a file"));
        }
        if (!chunk.codec)
          return Status::NotImplemented("a column has an unknown compression codec");
        if (chunk.is_in_another_file) {
          return Status::NotImplemented("columns kept in another file are not supported");
        }
        ChunkBytes& plan = plans.emplace_back(
            ChunkBytes{.codec = *chunk.codec,
                       .runs = {{{}, nullptr, chunk.bytes}},
                       .cipher = place_.file.CipherOf(place_.group, leaf.index)});
        if (const auto finder = finders_.find(leaf.index); finder != finders_.end()) {
          KeepWantedPages(finder->second.pages(), plan);
          if (plan.by_page_index && !finder->second.needs_dictionary())
            plan.runs.front().range.length = 0;
        } else if (skips_pages || (slices && index_.IsRepeated(leaf.index))) {
          KeepWantedPages(index_.PagesOf(leaf.index, bytes), plan);
        }
      }
    }
    return index_.fault();
  }

  void KeepWantedPages(const std::vector<IndexedPage>& pages, ChunkBytes& plan) const {
    if (pages.empty()) return;
    plan.by_page_index = true;
    // What lies before the first data page is the dictionary.
    io::ByteRange& dictionary = plan.runs.front().range;
    dictionary.length = pages.front().bytes.offset - dictionary.offset;
    for (const IndexedPage& page : pages) {
      const auto ordinal = static_cast<int32_t>(&page - pages.data());
      if (Overlaps(wanted_, page.rows))
        plan.runs.push_back({page.rows, nullptr, page.bytes, nullptr, ordinal});
    }
  }

  std::vector<size_t> AllColumns() const {
    std::vector<size_t> columns(chunks_.size());
    std::iota(columns.begin(), columns.end(), 0);
    return columns;
  }

  std::vector<io::ByteRange> RangesOf(std::span<const size_t> columns) const {
    std::vector<io::ByteRange> ranges;
    for (const size_t column : columns) {
      for (const ChunkBytes& chunk : chunks_[column]) {
        for (const ChunkBytes::Run& run : chunk.runs) ranges.push_back(run.range);
      }
    }
    return ranges;
  }

  // A damaged footer's sizes could overflow an integer.
  double BytesOf(std::span<const size_t> columns) const {
    double total = 0;
    for (const io::ByteRange& range : RangesOf(columns)) total += static_cast<double>(range.length);
    return total;
  }

  bool IsWorthDeferring(std::span<const size_t> deciding) const {
    const double first = BytesOf(deciding);
    const double rest = BytesOf(AllColumns()) - first;
    return rest >= kMinDeferredBytes && rest >= kMinDeferredRatio * first;
  }

  bool IsLarge(const LoadRequest& request) const {
    if (chunks_.empty()) return false;
    const int64_t rows = CountRows(wanted_);
    double inflated = 0;
    for (const ColumnLayout& column : place_.file.columns) {
      for (const ColumnLayout::Leaf& leaf : column.leaves)
        inflated += static_cast<double>(place_.group.chunks[leaf.index].unpacked_size);
    }
    inflated *= static_cast<double>(rows) / static_cast<double>(place_.group.row_count);
    return rows / 2 >= request.limits.slice_rows ||
           inflated > static_cast<double>(kBatchesInLargeGroup * request.limits.bytes) ||
           BytesOf(AllColumns()) >
               static_cast<double>(request.starts_small ? kSmallFetch : kLargeFetch);
  }

  Result<std::optional<stream::Wait>> LoadWhole(std::span<const size_t> columns,
                                                const stream::FileBytes& bytes) {
    ARROW_ASSIGN_OR_RAISE(auto wait, bytes.Want(RangesOf(columns)));
    std::shared_ptr<io::BytesAtHand> at_hand;
    if (wait) {
      at_hand = FindAtHand(bytes, wait->ranges);
      if (!at_hand) return wait;
    }
    ByLeaf<ChunkBytes> chunks(chunks_.size());
    for (const size_t column : columns) {
      chunks[column] = chunks_[column];
      for (ChunkBytes& chunk : chunks[column]) {
        chunk.file = at_hand;
        for (ChunkBytes::Run& run : chunk.runs) {
          if (at_hand && !bytes.Has(run.range)) continue;
          ARROW_ASSIGN_OR_RAISE(run.bytes, bytes.Get(run.range));
        }
      }
    }
    whole_ = std::make_unique<Slice>(place_, wanted_, std::move(chunks));
    return std::nullopt;
  }

  std::shared_ptr<io::BytesAtHand> FindAtHand(const stream::FileBytes& bytes,
                                              std::span<const io::ByteRange> ranges) const {
    // The budget does not see pages read in place, and one may be a whole chunk.
    const FileLayout& file = place_.file;
    int64_t room = file.memory->limit() / 2 / file.threads;
    for (const io::ByteRange& range : ranges) room -= range.length;
    if (room < 0) return nullptr;
    return file.FindAtHand(bytes, ranges);
  }

  const GroupPlace place_;
  const GroupIndex index_;
  RowSet wanted_;
  bool is_narrowed_ = false;
  bool has_waited_for_index_ = false;
  bool is_likely_to_match_ = false;
  bool defers_ = false;
  // By leaf.
  std::map<int, PageFinder> finders_;
  // Without their bytes.
  ByLeaf<ChunkBytes> chunks_;
  // At most one of these is set.
  std::unique_ptr<Slice> whole_;
  std::optional<Slicer> slicer_;
};

}  // namespace

std::unique_ptr<RowGroupReader> MakeRowGroupReader(const FileLayout& file, const GroupFacts& group,
                                                   int64_t first_row) {
  return std::make_unique<RowGroup>(GroupPlace{file, group, first_row});
}

}  // namespace calve::read::parquet_format
