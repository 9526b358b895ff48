#pragma once

#include <arrow/buffer.h>
#include <parquet/properties.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "read/parquet/file_schema.h"
#include "read/parquet/group_facts.h"

namespace calve::read::parquet_format {

/// Of a chunk or a page. Views into the bytes of the footer or the page index.
struct ValueStatistics {
  std::optional<int64_t> null_count;
  std::optional<int64_t> nan_count;
  std::optional<std::string_view> min;
  std::optional<std::string_view> max;
};

/// A Parquet footer. libparquet takes longer to parse and free one than a small file takes to
/// decode, so it gets only the schema, and only if none of the last few files had the same.
/// Immutable and thread-safe.
class Footer {
 public:
  /// Keeps `stored`, which lies at `offset` in its file. With a key, it has been authenticated.
  static Result<Footer> Parse(std::shared_ptr<arrow::Buffer> stored, int64_t offset,
                              bool has_key = false);

  const FileSchema& schema() const;
  /// The sum over the row groups.
  int64_t row_count() const { return row_count_; }
  /// The total that the writer gave, which some get wrong.
  int64_t stated_row_count() const { return stated_row_count_; }
  /// Those that have rows.
  const std::vector<GroupFacts>& groups() const { return groups_; }
  /// Whether the leaf's limits, in statistics and the page index, are in an order that we know.
  bool HasKnownOrder(int leaf) const;
  /// Leaves out what the file's writer is known to have got wrong.
  ValueStatistics StatisticsOf(const GroupFacts& group, int leaf) const;
  /// Roughly, beyond the stored bytes.
  int64_t bytes_held() const;

 private:
  struct Shape;

  std::shared_ptr<arrow::Buffer> stored_;
  std::shared_ptr<const Shape> shape_;
  int64_t row_count_ = 0;
  int64_t stated_row_count_ = 0;
  std::vector<GroupFacts> groups_;
};

/// For libparquet to parse `size` bytes. It makes room for a list or a string on the strength of
/// its stated length, and neither can have more items than there are bytes.
parquet::ReaderProperties PropertiesToParse(int64_t size);

}  // namespace calve::read::parquet_format
