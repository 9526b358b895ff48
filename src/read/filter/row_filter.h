#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <span>

#include "expr/expr.h"

namespace calve::read {

/// A field's values, of its storage type, and null wherever a struct above it is. Where no
/// transform is tested, a dictionary with int32 indices or a narrow decimal will do too. The result
/// must stay valid until the next call.
using ColumnOf = std::function<const arrow::ArrayData&(int32_t field_id)>;

/// Evaluates a predicate a column at a time. Cheap to make, immutable and thread-safe.
class RowFilter {
 public:
  explicit RowFilter(expr::ExprPtr filter);

  /// `keep` has a 0 or a 1 for each row of the columns; this clears those of the rows that fail.
  /// A column that can no longer matter is not asked for. Only the null tests apply to a column
  /// that `LiteralAt` cannot read.
  void Apply(const ColumnOf& column_of, std::span<uint8_t> keep) const;

 private:
  expr::ExprPtr filter_;
};

}  // namespace calve::read
