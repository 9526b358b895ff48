#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

#include "expr/expr.h"

namespace calve::read {

/// One byte, 0 or 1, for each row.
using RowMask = std::span<uint8_t>;

bool AnyKept(RowMask keep);

/// Clears the rows that are set in `dropped`, which is as long.
void DropRows(RowMask dropped, RowMask keep);

/// Clears the rows whose bit is not `wanted`. The first row's bit is at `offset`.
void KeepWhereBit(const uint8_t* bitmap, int64_t offset, bool wanted, RowMask keep);

/// One value of a column that has the storage type of `type`. `row` counts from the array's own
/// offset. Throws `std::logic_error` for a value of a variant or a nested type.
format::Literal LiteralAt(const arrow::ArrayData& column, const format::Type& type, int64_t row);

/// What one row group's dictionaries make of a filter's leaves, so that each entry is tested once.
/// The leaves must outlive it. Thread-safe.
class EntryVerdicts {
 public:
  /// A 1 for each entry that passes the leaf, or its opposite if it is negative. `dictionary` is
  /// that of the leaf's field.
  std::shared_ptr<const std::vector<uint8_t>> Of(const expr::Expr& leaf,
                                                 const arrow::ArrayData& dictionary);

 private:
  std::mutex mutex_;
  std::unordered_map<const expr::Expr*, std::shared_ptr<const std::vector<uint8_t>>> by_leaf_;
  int64_t bytes_ = 0;
};

/// A field's values, of its storage type, and null wherever a struct above it is. Where no
/// transform is tested, a dictionary with int32 indices or a narrow decimal will do too. The result
/// must stay valid until the next call.
using ColumnOf = std::function<const arrow::ArrayData&(int32_t field_id)>;

/// Evaluates a predicate a column at a time. `keep` has a 0 or a 1 for each row of the columns;
/// this clears those of the rows that fail. A column that can no longer matter is not asked for.
/// Only null tests and paths apply to a column that `LiteralAt` cannot read. `verdicts` may be
/// null.
void FilterRows(const expr::Expr& expr, const ColumnOf& column_of, RowMask keep,
                EntryVerdicts* verdicts = nullptr);

}  // namespace calve::read
