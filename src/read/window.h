#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "read/deletes/file_deletes.h"
#include "read/window_columns.h"
#include "runtime/clock.h"

namespace calve::read {

/// A 0 or a 1 for each row of a window.
using RowFlags = std::vector<uint8_t>;

/// The rows that a row group is about to decode, and the tests that can rule them out. Each test
/// decodes only the columns that it needs. Not thread-safe.
class Window {
 public:
  /// What the tests took. The filter is held to have taken whichever other rows are not selected.
  struct Removals {
    int64_t by_positions = 0;
    int64_t by_vectors = 0;
    int64_t by_keys = 0;
    int64_t otherwise = 0;
    double seconds = 0;
  };

  /// The references must outlive it.
  Window(const FilePlan& plan, RowGroupReader& reader, expr::ExprPtr filter,
         const runtime::Clock& clock)
      : columns_(plan, reader), filter_(std::move(filter)), clock_(clock) {}

  /// The reader has just moved to these rows.
  void Start(RowSpan rows);

  RowSpan rows() const { return rows_; }
  const expr::ExprPtr& filter() const { return filter_; }
  WindowColumns& columns() { return columns_; }

  /// Starts `mask` anew, with the rows that no position delete takes.
  void ApplyPositions(const FileDeletes& deletes, RowFlags& mask);
  /// Each clears in `mask` the rows that it rules out.
  Status ApplyKeys(std::span<const FileDeletes::ByKey> tables, RowFlags& mask);
  Status ApplyFilter(RowFlags& mask);
  /// One flattened array for each part of the key.
  Result<std::vector<ArrayPtr>> KeysOf(const FileDeletes::ByKey& table);

  /// The rows that are set in `keep`. Valid until the next call.
  Selection Kept();

  /// For a selector to work in. They keep their memory from window to window.
  RowFlags keep;
  RowFlags marks;
  Removals removed;

 private:
  WindowColumns columns_;
  const expr::ExprPtr filter_;
  const runtime::Clock& clock_;
  RowSpan rows_;
  std::vector<uint32_t> kept_rows_;
};

}  // namespace calve::read
