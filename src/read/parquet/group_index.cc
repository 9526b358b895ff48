#include "read/parquet/group_index.h"

#include <arrow/io/memory.h>
#include <parquet/bloom_filter.h>
#include <parquet/page_index.h>

#include <algorithm>
#include <map>

namespace calve::read::parquet_format {
namespace {

using expr::Op;

// Older writers record no length for a bloom filter. This covers their largest, and its header.
constexpr int64_t kUnsizedBloomFilter = (1 << 20) + 256;

bool AsksForValues(const expr::Expr& leaf) {
  return (leaf.op == Op::kEq || leaf.op == Op::kIn) &&
         leaf.term.transform.kind == format::Transform::Kind::kIdentity;
}

void FindFieldsAskedForValues(const expr::Expr& filter, std::vector<int32_t>& ids) {
  if (AsksForValues(filter)) ids.push_back(filter.term.field_id);
  for (const expr::ExprPtr& child : filter.children) FindFieldsAskedForValues(*child, ids);
}

std::optional<io::ByteRange> Inside(io::ByteRange range, int64_t file_size) {
  const bool fits =
      range.offset > 0 && range.length > 0 && range.length <= file_size - range.offset;
  return fits ? std::optional(range) : std::nullopt;
}

std::optional<io::ByteRange> BloomRange(const ChunkFacts& chunk, int64_t file_size) {
  io::ByteRange range = chunk.bloom_filter;
  if (range.offset > 0 && range.length == 0) {
    range.length = std::min(kUnsizedBloomFilter, file_size - range.offset);
  }
  return Inside(range, file_size);
}

expr::Bounds ToBounds(const ValueStatistics& statistics, const TestedLeaf& leaf, int64_t rows) {
  const int64_t nulls = statistics.null_count.value_or(-1);
  const int64_t nans = leaf.type->is_floating() ? statistics.nan_count.value_or(-1) : -1;
  if (nulls == rows) return expr::Bounds::Exactly({});
  expr::Bounds bounds{.may_have_null = nulls != 0, .may_have_nan = nans != 0};
  if (statistics.min && statistics.max) {
    bounds.lower = leaf.conversion.ToLiteral(*leaf.type, *statistics.min);
    bounds.upper = leaf.conversion.ToLiteral(*leaf.type, *statistics.max);
    bounds.unsigned_uuids = true;
  }
  // A limit is NaN where every value is, or where an old writer let one in and spoilt both.
  if (bounds.lower.is_nan() || bounds.upper.is_nan()) {
    bounds.lower = bounds.upper = {};
    bounds.may_have_nan = true;
  }
  bounds.may_have_value = !bounds.lower.is_null() || nulls < 0 || nans <= 0 || nans != rows - nulls;
  return bounds;
}

// Nothing unless it is whole, and is of these pages.
std::vector<ValueStatistics> ReadColumnIndex(const arrow::Buffer& stored,
                                             const std::vector<IndexedPage>& pages) {
  enum : uint8_t { kNullPages = 1, kMins, kMaxes, kNullCounts = 5, kNanCounts = 8 };
  std::vector<ValueStatistics> statistics(pages.size());
  std::vector<bool> is_null_page(pages.size());
  bool is_whole = true;
  ThriftReader reader(Bytes(stored.data(), stored.size()));
  reader.Struct([&](int64_t id, ThriftReader::Type type) {
    const bool is_count = id == kNullCounts || id == kNanCounts;
    if (type != ThriftReader::kList || !(is_count || (id >= kNullPages && id <= kMaxes))) {
      return false;
    }
    size_t count = 0;
    reader.List([&](ThriftReader::Type) {
      const size_t page = count++ % pages.size();
      ValueStatistics& of_page = statistics[page];
      if (id == kNullPages) {
        is_null_page[page] = reader.Boolean();
      } else if (is_count) {
        (id == kNullCounts ? of_page.null_count : of_page.nan_count) = reader.Int64();
      } else {
        (id == kMins ? of_page.min : of_page.max) = reader.Text();
      }
    });
    is_whole = is_whole && count == pages.size();
    return true;
  });
  if (!reader.ok() || !is_whole) return {};
  for (size_t i = 0; i < pages.size(); ++i) {
    // Writers that kept no statistics have called every page null, so the count must agree.
    if (is_null_page[i] != (statistics[i].null_count == pages[i].rows.count)) statistics[i] = {};
  }
  return statistics;
}

}  // namespace

std::shared_ptr<arrow::Buffer> GroupIndex::Fetched(
    int leaf, const std::optional<io::ByteRange>& range,
    std::initializer_list<ChunkCipher::Module> modules, const stream::FileBytes& bytes) const {
  std::shared_ptr<arrow::Buffer> stored = range ? bytes.Get(*range).ValueOr(nullptr) : nullptr;
  const std::optional<ChunkCipher> cipher = file_.CipherOf(group_, leaf);
  if (!stored || !cipher) return stored;
  Bytes rest(stored->data(), stored->size());
  GrowingBuffer plain;
  for (const ChunkCipher::Module module : modules) {
    fault_ &= cipher->Take(module, rest, plain);
    if (module != ChunkCipher::Module::kBloomHeader) continue;
    // parquet-java pads it with zeros, which would pass for the first of the filter's bits.
    ThriftReader header(Bytes(plain.data(), plain.size()));
    plain.SetSize(std::ssize(header.Encoded(ThriftReader::kStruct)));
  }
  return fault_.ok() ? plain.Finish().ValueOr(nullptr) : nullptr;
}

class GroupIndex::BloomFilters {
 public:
  BloomFilters(const GroupIndex& index, const stream::FileBytes& bytes)
      : index_(index), bytes_(bytes) {}

  expr::ExprPtr Apply(const expr::ExprPtr& filter) {
    if (filter->children.empty()) return MayHold(*filter) ? filter : expr::False();
    std::vector<expr::ExprPtr> children;
    children.reserve(filter->children.size());
    for (const expr::ExprPtr& child : filter->children) children.push_back(Apply(child));
    return filter->op == Op::kAnd ? expr::And(std::move(children)) : expr::Or(std::move(children));
  }

 private:
  bool MayHold(const expr::Expr& test) {
    const auto tested = index_.file_.tested.find(test.term.field_id);
    if (!AsksForValues(test) || tested == index_.file_.tested.end()) return true;
    const TestedLeaf& leaf = tested->second;
    const auto [place, is_new] = filters_.try_emplace(leaf.index);
    if (is_new) place->second = Load(leaf.index);
    const parquet::BloomFilter* filter = place->second.get();
    return !filter || std::ranges::any_of(test.values, [&](const format::Literal& value) {
      const std::optional<std::string> stored = leaf.conversion.ToStored(*leaf.type, value);
      if (!stored) return true;
      // Every type is hashed as its plain bytes, without a length.
      const parquet::ByteArray plain(*stored);
      return filter->FindHash(filter->Hash(&plain));
    });
  }

  std::unique_ptr<parquet::BloomFilter> Load(int leaf) const {
    const ChunkFacts& chunk = index_.group_.chunks[leaf];
    const auto stored = index_.Fetched(
        leaf, BloomRange(chunk, bytes_.size()),
        {ChunkCipher::Module::kBloomHeader, ChunkCipher::Module::kBloomBitset}, bytes_);
    if (!stored) return nullptr;
    std::optional<int64_t> length;
    if (chunk.bloom_filter.length > 0) length = stored->size();
    return Guarded([&]() -> Result<std::unique_ptr<parquet::BloomFilter>> {
             arrow::io::BufferReader input(stored);
             return std::make_unique<parquet::BlockSplitBloomFilter>(
                 parquet::BlockSplitBloomFilter::Deserialize(PropertiesToParse(stored->size()),
                                                             &input, length));
           })
        .ValueOr(nullptr);
  }

  const GroupIndex& index_;
  const stream::FileBytes& bytes_;
  std::map<int, std::unique_ptr<parquet::BloomFilter>> filters_;
};

class GroupIndex::PageStatistics {
 public:
  PageStatistics(const GroupIndex& index, const stream::FileBytes& bytes)
      : index_(index), bytes_(bytes), all_rows_{{0, index.group_.row_count}} {}

  RowSet MatchingRows(const expr::ExprPtr& filter) {
    if (filter->op == Op::kFalse) return {};
    if (filter->children.empty()) return MatchingLeaf(filter);
    const bool is_and = filter->op == Op::kAnd;
    RowSet rows = is_and ? all_rows_ : RowSet();
    for (const expr::ExprPtr& child : filter->children) {
      rows = (is_and ? Intersection : Union)(rows, MatchingRows(child));
    }
    return rows;
  }

 private:
  using Pages = std::vector<std::pair<RowSpan, expr::Bounds>>;

  RowSet MatchingLeaf(const expr::ExprPtr& test) {
    const auto tested = index_.file_.tested.find(test->term.field_id);
    if (test->op == Op::kTrue || tested == index_.file_.tested.end()) return all_rows_;
    const auto [place, is_new] = pages_.try_emplace(tested->first);
    if (is_new) place->second = Load(tested->second);
    if (place->second.empty()) return all_rows_;
    RowSet rows;
    for (const auto& page : place->second) {
      const auto left = expr::Simplify(test, [&](const expr::Term&) { return page.second; });
      if (left->op != Op::kFalse) Extend(rows, page.first);
    }
    return rows;
  }

  Pages Load(const TestedLeaf& leaf) const {
    const io::ByteRange location = index_.group_.chunks[leaf.index].column_index;
    const auto stored = index_.Fetched(leaf.index, Inside(location, bytes_.size()),
                                       {ChunkCipher::Module::kColumnIndex}, bytes_);
    if (!stored || !index_.file_.footer.HasKnownOrder(leaf.index)) return {};
    const std::vector<IndexedPage> places = index_.PagesOf(leaf.index, bytes_);
    if (places.empty()) return {};
    Pages pages;
    for (const ValueStatistics& statistics : ReadColumnIndex(*stored, places)) {
      const RowSpan rows = places[pages.size()].rows;
      pages.emplace_back(rows, ToBounds(statistics, leaf, rows.count));
    }
    return pages;
  }

  const GroupIndex& index_;
  const stream::FileBytes& bytes_;
  const RowSet all_rows_;
  std::map<int32_t, Pages> pages_;
};

expr::Bounds BoundsOfFile(const Footer& footer, const TestedLeaf& leaf) {
  expr::Bounds all{.may_have_null = false, .may_have_nan = false, .may_have_value = false};
  for (const GroupFacts& group : footer.groups()) {
    all.Widen(ToBounds(footer.StatisticsOf(group, leaf.index), leaf, group.row_count));
  }
  return all;
}

expr::Bounds GroupIndex::BoundsOf(int32_t field_id) const {
  const auto tested = file_.tested.find(field_id);
  if (tested == file_.tested.end()) return {};
  const TestedLeaf& leaf = tested->second;
  return ToBounds(file_.footer.StatisticsOf(group_, leaf.index), leaf, group_.row_count);
}

std::vector<io::ByteRange> GroupIndex::RangesFor(const expr::Expr& filter,
                                                 int64_t file_size) const {
  std::vector<int32_t> asked_for_values;
  FindFieldsAskedForValues(filter, asked_for_values);
  std::ranges::sort(asked_for_values);
  std::vector<io::ByteRange> ranges;
  const auto add = [&](const std::optional<io::ByteRange>& range) {
    if (range) ranges.push_back(*range);
    return range.has_value();
  };
  bool has_page_statistics = false;
  for (const int32_t id : expr::FieldIds(filter)) {
    const auto tested = file_.tested.find(id);
    if (tested == file_.tested.end()) continue;
    const ChunkFacts& chunk = group_.chunks[tested->second.index];
    if (std::ranges::binary_search(asked_for_values, id)) add(BloomRange(chunk, file_size));
    has_page_statistics |= add(Inside(chunk.column_index, file_size));
  }
  if (has_page_statistics) std::ranges::copy(OffsetIndexes(file_size), std::back_inserter(ranges));
  return ranges;
}

bool GroupIndex::IsRepeated(int leaf) const {
  return file_.footer.schema().leaf(leaf).max_repetition_level() > 0;
}

std::vector<io::ByteRange> GroupIndex::OffsetIndexes(int64_t file_size, bool only_repeated) const {
  std::vector<io::ByteRange> ranges;
  for (const ColumnLayout& column : file_.columns) {
    for (const ColumnLayout::Leaf& leaf : column.leaves) {
      const auto range = Inside(group_.chunks[leaf.index].offset_index, file_size);
      if (range && (!only_repeated || IsRepeated(leaf.index))) ranges.push_back(*range);
    }
  }
  return ranges;
}

expr::ExprPtr GroupIndex::ApplyBloomFilters(const expr::ExprPtr& filter,
                                            const stream::FileBytes& bytes) const {
  return BloomFilters(*this, bytes).Apply(filter);
}

RowSet GroupIndex::MatchingRows(const expr::ExprPtr& filter, const stream::FileBytes& bytes) const {
  return PageStatistics(*this, bytes).MatchingRows(filter);
}

std::vector<IndexedPage> GroupIndex::PagesOf(int leaf, const stream::FileBytes& bytes) const {
  const ChunkFacts& chunk = group_.chunks[leaf];
  const auto stored = Fetched(leaf, Inside(chunk.offset_index, bytes.size()),
                              {ChunkCipher::Module::kOffsetIndex}, bytes);
  if (!stored) return {};
  const auto index = Guarded([&]() -> Result<std::unique_ptr<parquet::OffsetIndex>> {
    return parquet::OffsetIndex::Make(stored->data(), static_cast<uint32_t>(stored->size()),
                                      PropertiesToParse(stored->size()));
  });
  if (!index.ok()) return {};
  const std::vector<parquet::PageLocation>& places = (*index)->page_locations();
  std::vector<IndexedPage> pages;
  int64_t next_byte = chunk.bytes.offset;
  int64_t next_row = 0;
  for (size_t i = 0; i < places.size(); ++i) {
    const int64_t end_row =
        i + 1 < places.size() ? places[i + 1].first_row_index : group_.row_count;
    const io::ByteRange range{places[i].offset, places[i].compressed_page_size};
    if (places[i].first_row_index != next_row || end_row <= next_row || range.offset < next_byte ||
        !Inside(range, bytes.size())) {
      return {};
    }
    pages.push_back({range, {next_row, end_row - next_row}});
    next_byte = range.end();
    next_row = end_row;
  }
  return pages;
}

}  // namespace calve::read::parquet_format
