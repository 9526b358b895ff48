#pragma once

#include <arrow/buffer.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "read/parquet/file_schema.h"
#include "read/parquet/group_facts.h"

namespace calve::read::parquet_format {

/// Views into the footer's bytes.
struct ChunkStatistics {
  std::optional<int64_t> null_count;
  std::optional<std::string_view> min;
  std::optional<std::string_view> max;
};

/// A Parquet footer. libparquet takes longer to parse and free one than a small file takes to
/// decode, so it gets only the schema, and only if none of the last few files had the same.
/// Immutable and thread-safe.
class Footer {
 public:
  /// Keeps `stored`. Checks that the row groups' counts add up.
  static Result<Footer> Parse(std::shared_ptr<arrow::Buffer> stored);

  const FileSchema& schema() const;
  int64_t row_count() const { return row_count_; }
  /// Those that have rows.
  const std::vector<GroupFacts>& groups() const { return groups_; }
  /// Leaves out what the file's writer is known to have got wrong.
  ChunkStatistics StatisticsOf(const GroupFacts& group, int leaf) const;
  /// Roughly, beyond the stored bytes.
  int64_t bytes_held() const;

 private:
  struct Shape;

  std::shared_ptr<arrow::Buffer> stored_;
  std::shared_ptr<const Shape> shape_;
  int64_t row_count_ = 0;
  std::vector<GroupFacts> groups_;
};

}  // namespace calve::read::parquet_format
