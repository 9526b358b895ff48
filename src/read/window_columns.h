#pragma once

#include <cstdint>
#include <map>
#include <unordered_map>
#include <vector>

#include "read/columns/constant_column.h"
#include "read/file_plan.h"

namespace calve::read {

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

}  // namespace calve::read
