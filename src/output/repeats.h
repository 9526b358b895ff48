#pragma once

#include <vector>

#include "base/status.h"
#include "output/rows.h"

namespace calve::output {

/// The top-level columns whose values repeat too seldom to repay a dictionary, going by a sample
/// that is the same each time. None where the rows are few. May throw. Thread-safe.
Result<std::vector<int>> ColumnsWithFewRepeats(Rows rows);

}  // namespace calve::output
