#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "read/file_format.h"
#include "read/parquet/column_reader.h"
#include "read/parquet/group_index.h"

namespace calve::read::parquet_format {

/// One row group of a file. A view: both must outlive it.
struct GroupPlace {
  const FileLayout& file;
  const GroupFacts& group;
  /// In the file. All other rows here count from this one.
  int64_t first_row = 0;
};

/// By column, then leaf. A column that is not to be read has no leaves.
template <typename T>
using ByLeaf = std::vector<std::vector<T>>;

/// Decodes rows of a row group, a window at a time, from pages that are at hand. Not thread-safe.
class Slice final : public RowGroupReader {
 public:
  Slice(const GroupPlace& place, RowSet wanted, ByLeaf<ChunkBytes> chunks);

  std::optional<RowSpan> rows() const override;
  expr::Bounds BoundsOf(const ColumnPlan& field) const override;
  Result<std::optional<stream::Wait>> Load(stream::FileBytes&, const LoadRequest&) override {
    return std::nullopt;
  }
  Result<RowSpan> NextWindow(const BatchLimits& limits) override;
  Result<ArrayPtr> Read(size_t column, const Selection& selection) override;
  bool Shrink() override;

  /// The wanted rows from the start of the current window on.
  RowSet RowsLeft() const;
  /// About what a row takes once decoded, by the footer and the dictionaries.
  Result<double> MeasureRow();

 private:
  // As decoded. A value of variable length counts its offset.
  struct LeafSize {
    int64_t per_value = 0;
    double per_row = 0;
    double values_per_row = 0;
  };

  void LimitLeaves(const BatchLimits& limits);

  const GroupPlace place_;
  const RowSet wanted_;
  const ByLeaf<ChunkBytes> chunks_;
  LargePages large_pages_;
  // Made for the first window, and again where one is retried.
  std::vector<std::unique_ptr<ColumnReader>> readers_;
  ByLeaf<LeafSize> sizes_;
  RowSpan window_;
  int64_t rows_at_once_ = 0;
  // Set once a window has turned out too large.
  int64_t most_rows_ = INT64_MAX;
  int64_t window_bytes_ = 0;
  int retries_ = 0;
};

/// The rows of a window, where each takes this many bytes.
int64_t RowsWithin(const BatchLimits& limits, double row_bytes);

}  // namespace calve::read::parquet_format
