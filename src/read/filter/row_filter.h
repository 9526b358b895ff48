#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <span>
#include <utility>

#include "expr/expr.h"

namespace calve::read {

/// One value of a column that has the storage type of `type`. `row` counts from the array's own
/// offset. Throws `std::logic_error` for a value of a variant or a nested type.
format::Literal LiteralAt(const arrow::ArrayData& column, const format::Type& type, int64_t row);

/// A field's values, of its storage type, and null wherever a struct above it is. Where no
/// transform is tested, a dictionary with int32 indices or a narrow decimal will do too. The result
/// must stay valid until the next call.
using ColumnOf = std::function<const arrow::ArrayData&(int32_t field_id)>;

/// Evaluates a predicate a column at a time. Cheap to make, immutable and thread-safe.
class RowFilter {
 public:
  explicit RowFilter(expr::ExprPtr filter) : filter_(std::move(filter)) {}

  /// `keep` has a 0 or a 1 for each row of the columns; this clears those of the rows that fail.
  /// A column that can no longer matter is not asked for. Only the null tests apply to a column
  /// that `LiteralAt` cannot read.
  void Apply(const ColumnOf& column_of, std::span<uint8_t> keep) const;

 private:
  expr::ExprPtr filter_;
};

}  // namespace calve::read
