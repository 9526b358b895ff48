#pragma once

#include <orc/Statistics.hh>

#include <cstdint>
#include <string_view>

#include "expr/bounds.h"

namespace calve::read::orc_format {

/// ORC pads a CHAR with spaces, in its statistics too. It is read without.
inline std::string_view WithoutPadding(std::string_view text) {
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

/// What ORC's statistics over `rows` rows say of a field of this type that only structs enclose.
expr::Bounds BoundsFrom(const orc::ColumnStatistics& statistics, int64_t rows,
                        const format::Type& type);

/// Roughly the bytes that all the values which the statistics count decode to.
double DecodedBytes(const orc::ColumnStatistics& statistics);

}  // namespace calve::read::orc_format
