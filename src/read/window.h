#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <unordered_map>
#include <vector>

#include "read/columns/constant_column.h"
#include "read/deletes/file_deletes.h"
#include "read/file_plan.h"
#include "runtime/clock.h"

namespace calve::read {

/// A 0 or a 1 for each row of a window.
using RowFlags = std::vector<uint8_t>;

/// The columns of a row group's current window, each decoded when first asked for and at most once.
/// Not thread-safe. The plan and the reader must outlive it.
class WindowColumns {
 public:
  WindowColumns(const FilePlan& plan, RowGroupReader& reader)
      : plan_(plan), reader_(reader), whole_(plan.columns.size()) {}

  /// The reader has just moved to these rows.
  void Start(RowSpan rows) { rows_ = rows; }
  /// Lets go of the window's arrays.
  void Clear();

  /// One of the plan's `places`, flattened, for every row of the window.
  Result<ArrayPtr> Field(int32_t field_id);
  /// The wanted rows of one of the plan's `columns`. Rows that are not wanted are not decoded,
  /// unless `Field` already did. Call it once for a column, after any `Field`.
  Result<ArrayPtr> Column(size_t index, const Selection& selection);

 private:
  Result<ArrayPtr> Decode(size_t index, const Selection& selection);

  const FilePlan& plan_;
  RowGroupReader& reader_;
  RowSpan rows_;
  std::vector<ArrayPtr> whole_;
  std::unordered_map<int32_t, ArrayPtr> fields_;
  std::map<size_t, ConstantColumn> constants_;
};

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
         EntryVerdicts& verdicts, const runtime::Clock& clock)
      : columns_(plan, reader), filter_(std::move(filter)), verdicts_(verdicts), clock_(clock) {}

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
  EntryVerdicts& verdicts_;
  const runtime::Clock& clock_;
  RowSpan rows_;
  std::vector<uint32_t> kept_rows_;
};

}  // namespace calve::read
