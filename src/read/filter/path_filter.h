#pragma once

#include "expr/path_test.h"
#include "read/filter/row_filter.h"

namespace calve::read {

/// Clears the rows whose variant fails the test, by looking into each. No null row is still kept.
Status KeepPassingPaths(const expr::PathTest& test, const arrow::ArrayData& variants, RowMask keep);

}  // namespace calve::read
