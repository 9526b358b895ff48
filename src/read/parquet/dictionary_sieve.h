#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "read/filter/row_filter.h"
#include "read/parquet/slice.h"

namespace calve::read::parquet_format {

/// Rules a row group out by the dictionaries of the chunks that have no other values. A dictionary
/// that is unusable rules nothing out. The arguments must outlive it. Not thread-safe.
class DictionarySieve {
 public:
  DictionarySieve(const GroupPlace& place, const expr::Expr& filter);

  /// Whether they could rule it out at all.
  bool may_rule_out() const { return !leaves_.empty(); }
  /// Whether the filter has no other kind of test, so that a row is likely to pass if they do.
  bool is_thorough() const { return is_thorough_; }
  /// Whether they would decide a pattern or a caller's function, which no statistic can.
  bool decides_code() const { return decides_code_; }
  /// The dictionary pages.
  std::vector<io::ByteRange> Ranges() const;

  /// `chunks` are those of the whole group, without their bytes. `bytes` has `Ranges()`.
  bool RulesOut(const ByLeaf<ChunkBytes>& chunks, const stream::FileBytes& bytes,
                EntryVerdicts& verdicts) const;

 private:
  const TestedLeaf* LeafFor(const expr::Expr& test) const;
  void FindLeaves(const expr::Expr& filter);
  template <typename FailsAll>
  bool MayMatch(const expr::Expr& filter, std::vector<int32_t> not_null,
                const FailsAll& fails_all) const;
  io::ByteRange RangeOf(const TestedLeaf& leaf) const;
  Result<ArrayPtr> Load(const TestedLeaf& leaf, const ByLeaf<ChunkBytes>& chunks,
                        const stream::FileBytes& bytes) const;

  const GroupPlace& place_;
  const expr::Expr& filter_;
  /// By their index in the file.
  std::map<int, const TestedLeaf*> leaves_;
  bool is_thorough_ = true;
  bool decides_code_ = false;
};

}  // namespace calve::read::parquet_format
