#pragma once

#include <cstddef>
#include <vector>

namespace calve::output {

/// Spaces between columns.
inline constexpr size_t kColumnGap = 2;

/// In terminal columns.
struct ColumnNeeds {
  size_t name = 0;
  /// The widest value.
  size_t value = 0;
  /// The widest value that would mislead if it were cut, such as a number.
  size_t uncuttable = 0;
};

/// The widths of as many leading columns as fit in `room`, and of at least one. Where not all is
/// to be seen, the widest names and text give way first.
std::vector<size_t> FitColumns(const std::vector<ColumnNeeds>& columns, size_t room);

}  // namespace calve::output
