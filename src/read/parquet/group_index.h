#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <vector>

#include "expr/bounds.h"
#include "read/columns/selection.h"
#include "read/parquet/file_layout.h"
#include "stream/file_bytes.h"

namespace calve::read::parquet_format {

struct IndexedPage {
  io::ByteRange bytes;
  /// Within the row group.
  RowSpan rows;
};

/// What the statistics of all row groups together say of a leaf.
expr::Bounds BoundsOfFile(const Footer& footer, const TestedLeaf& leaf);

/// What a file says about one row group beyond its pages: statistics, bloom filters and the page
/// index. A part that is absent or unusable rules nothing out. A view: `file` and `group` must
/// outlive it. Calls may throw. Not thread-safe.
class GroupIndex {
 public:
  GroupIndex(const FileLayout& file, const GroupFacts& group) : file_(file), group_(group) {}

  expr::Bounds BoundsOf(int32_t field_id) const;

  /// What the calls below need from a file of this size.
  std::vector<io::ByteRange> RangesFor(const expr::Expr& filter, int64_t file_size) const;

  /// Of the leaves that are read, or only of those in a list or map.
  std::vector<io::ByteRange> OffsetIndexes(int64_t file_size, bool only_repeated = false) const;
  bool IsRepeated(int leaf) const;

  /// `filter`, with each test for values that a bloom filter has never seen made false.
  expr::ExprPtr ApplyBloomFilters(const expr::ExprPtr& filter,
                                  const stream::FileBytes& bytes) const;
  /// The rows of the pages whose statistics may match.
  RowSet MatchingRows(const expr::ExprPtr& filter, const stream::FileBytes& bytes) const;
  /// A leaf's data pages; none where it has no offset index.
  std::vector<IndexedPage> PagesOf(int leaf, const stream::FileBytes& bytes) const;

  /// Whether a part that those calls have met was encrypted, and not authentic.
  const Status& fault() const { return fault_; }

 private:
  class BloomFilters;
  class PageStatistics;

  /// The plaintext of these modules of a leaf. Null where they are absent, unfetched or a fault.
  std::shared_ptr<arrow::Buffer> Fetched(int leaf, const std::optional<io::ByteRange>& range,
                                         std::initializer_list<ChunkCipher::Module> modules,
                                         const stream::FileBytes& bytes) const;

  const FileLayout& file_;
  const GroupFacts& group_;
  mutable Status fault_;
};

}  // namespace calve::read::parquet_format
