#pragma once

#include <cstdint>
#include <vector>

#include "task/scan_context.h"

namespace calve::plan {

/// Those of the fields whose metrics in a manifest describe what a scan reads, in the same order.
///
/// A metadata column's values are mostly not stored. And where the table has a name mapping that
/// lacks a field, a file without ids reads as if it lacked the column, whatever was recorded of it.
std::vector<int32_t> WithTrustedMetrics(std::vector<int32_t> field_ids,
                                        const task::ScanContext& context);

}  // namespace calve::plan
