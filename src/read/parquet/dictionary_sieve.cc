#include "read/parquet/dictionary_sieve.h"

#include <algorithm>

#include "read/columns/arrow_types.h"

namespace calve::read::parquet_format {

DictionarySieve::DictionarySieve(const GroupPlace& place, const expr::Expr& filter)
    : place_(place), filter_(filter) {
  FindLeaves(filter);
  if (may_rule_out() && MayMatch(filter, {}, [](const expr::Expr&) { return true; })) {
    leaves_.clear();
  }
}

// Null where no dictionary can say more of the test than the statistics have.
const TestedLeaf* DictionarySieve::LeafFor(const expr::Expr& test) const {
  using enum expr::Op;
  const bool is_of_kind =
      test.test || test.op == kEq || test.op == kIn || test.op == kNotIn || test.op == kStartsWith;
  const auto tested = place_.file.tested.find(test.term.field_id);
  if (!is_of_kind || test.term.is_transformed() || tested == place_.file.tested.end() ||
      test.term.type->id == format::TypeId::kBoolean) {
    return nullptr;
  }
  const ChunkFacts& chunk = place_.group.chunks[tested->second.index];
  return chunk.is_all_in_dictionary && chunk.dictionary_size > 0 ? &tested->second : nullptr;
}

void DictionarySieve::FindLeaves(const expr::Expr& filter) {
  for (const expr::ExprPtr& child : filter.children) FindLeaves(*child);
  if (filter.is_junction() || filter.op == expr::Op::kNotNull) return;
  if (const TestedLeaf* leaf = LeafFor(filter)) {
    leaves_.emplace(leaf->index, leaf);
    decides_code_ = decides_code_ || filter.test != nullptr;
  } else {
    is_thorough_ = false;
  }
}

// `not_null` has the fields of which a conjunct above rules out the nulls.
template <typename FailsAll>
bool DictionarySieve::MayMatch(const expr::Expr& filter, std::vector<int32_t> not_null,
                               const FailsAll& fails_all) const {
  const auto may_match = [&](const expr::ExprPtr& child) {
    return MayMatch(*child, not_null, fails_all);
  };
  if (filter.op == expr::Op::kOr) return std::ranges::any_of(filter.children, may_match);
  if (filter.op == expr::Op::kAnd) {
    for (const expr::ExprPtr& child : filter.children) {
      const int32_t id = child->term.field_id;
      if (child->op == expr::Op::kNotNull && std::ranges::count(not_null, id) == 0) {
        not_null.push_back(id);
      }
    }
    return std::ranges::all_of(filter.children, may_match);
  }
  if (!LeafFor(filter)) return true;
  const int32_t id = filter.term.field_id;
  const bool null_may_pass = expr::IsNegative(filter.op) && std::ranges::count(not_null, id) == 0 &&
                             GroupIndex(place_.file, place_.group).BoundsOf(id).may_have_null;
  return null_may_pass || !fails_all(filter);
}

io::ByteRange DictionarySieve::RangeOf(const TestedLeaf& leaf) const {
  const ChunkFacts& chunk = place_.group.chunks[leaf.index];
  return {chunk.bytes.offset, chunk.dictionary_size};
}

std::vector<io::ByteRange> DictionarySieve::Ranges() const {
  std::vector<io::ByteRange> ranges;
  ranges.reserve(leaves_.size());
  for (const auto& [index, leaf] : leaves_) ranges.push_back(RangeOf(*leaf));
  return ranges;
}

Result<ArrayPtr> DictionarySieve::Load(const TestedLeaf& leaf, const ByLeaf<ChunkBytes>& chunks,
                                       const stream::FileBytes& bytes) const {
  for (size_t column = 0; column < chunks.size(); ++column) {
    const std::vector<ColumnLayout::Leaf>& read = place_.file.columns[column].leaves;
    const auto found = std::ranges::find(read, leaf.index, &ColumnLayout::Leaf::index);
    if (found == read.end()) continue;
    ChunkBytes chunk = chunks[column][found - read.begin()];
    LargePages large_pages(place_.file.memory);
    chunk.large_pages = &large_pages;
    chunk.runs.front().range = RangeOf(leaf);
    ARROW_ASSIGN_OR_RAISE(chunk.runs.front().bytes, bytes.Get(RangeOf(leaf)));
    LeafReader reader(place_.file.footer.schema().leaf(leaf.index), std::move(chunk),
                      MakeDecoder({leaf.index, leaf.conversion}));
    ARROW_RETURN_NOT_OK(reader.Start());
    if (reader.values()->dictionary()->size == 0) break;
    return reader.values()->Entries(StorageType(*leaf.type));
  }
  return ArrayPtr();
}

bool DictionarySieve::RulesOut(const ByLeaf<ChunkBytes>& chunks, const stream::FileBytes& bytes,
                               EntryVerdicts& verdicts) const {
  std::map<int, ArrayPtr> dictionaries;
  return !MayMatch(filter_, {}, [&](const expr::Expr& test) {
    const TestedLeaf& leaf = *LeafFor(test);
    const auto [place, is_new] = dictionaries.try_emplace(leaf.index);
    if (is_new) place->second = Load(leaf, chunks, bytes).ValueOr(nullptr);
    const uint8_t wanted = expr::IsNegative(test.op) ? 0 : 1;
    return place->second && std::ranges::count(*verdicts.Of(test, *place->second), wanted) == 0;
  });
}

}  // namespace calve::read::parquet_format
