#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>

#include "format/type.h"

namespace calve::read {

/// One value of a column that has the storage type of `type`. `row` counts from the array's own
/// offset. Throws `std::logic_error` for a value of a variant or a nested type.
format::Literal LiteralAt(const arrow::ArrayData& column, const format::Type& type, int64_t row);

}  // namespace calve::read
