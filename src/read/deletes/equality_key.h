#pragma once

#include <cstdint>
#include <vector>

#include "read/columns/field_path.h"
#include "task/scan_context.h"

namespace calve::read {

/// The parts of the key that these equality ids make, in a fixed order. An id may be a dropped
/// column's, and a struct stands for itself and all the fields inside it.
Result<std::vector<FieldPath>> EqualityKey(const task::ScanContext& context,
                                           std::vector<int32_t> equality_ids);

}  // namespace calve::read
