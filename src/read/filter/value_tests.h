#pragma once

#include <arrow/type_fwd.h>

#include "expr/expr.h"
#include "read/filter/row_mask.h"

namespace calve::read {

/// Clears the rows whose value fails `op` against the leaf's values. `op` is kIsNan, kIn,
/// kStartsWith or from kLt to kEq. The leaf has no transform, and no null row is still kept.
void KeepPassingValues(expr::Op op, const expr::Expr& leaf, const arrow::ArrayData& column,
                       RowMask keep);

}  // namespace calve::read
