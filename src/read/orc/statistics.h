#pragma once

#include <cstdint>

#include "expr/bounds.h"

namespace orc {
class ColumnStatistics;
}

namespace calve::read::orc_format {

/// What ORC's statistics over `rows` rows say of a field of this type that only structs enclose.
expr::Bounds BoundsFrom(const orc::ColumnStatistics& statistics, int64_t rows,
                        const format::Type& type);

/// Roughly the bytes that all the values which the statistics count decode to.
double DecodedBytes(const orc::ColumnStatistics& statistics);

}  // namespace calve::read::orc_format
