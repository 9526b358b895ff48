#include "output/table_layout.h"

#include <algorithm>

namespace calve::output {
namespace {

// Less than this of a name or a text says too little to be worth its room.
constexpr size_t kNarrowestCut = 12;

size_t WidthUnder(const ColumnNeeds& needs, size_t cap) {
  return std::max({std::min(std::max(needs.name, needs.value), cap), needs.uncuttable, size_t{1}});
}

}  // namespace

std::vector<size_t> FitColumns(const std::vector<ColumnNeeds>& columns, size_t room) {
  std::vector<size_t> widths;
  size_t used = 0;
  for (const ColumnNeeds& needs : columns) {
    const size_t width = WidthUnder(needs, std::min(kNarrowestCut, room));
    if (!widths.empty() && used + kColumnGap + width > room) break;
    used += (widths.empty() ? 0 : kColumnGap) + width;
    widths.push_back(width);
  }
  // What is left goes, a character at a time, to the columns that were cut.
  for (size_t cap = kNarrowestCut + 1; used < room && cap <= room; ++cap) {
    for (size_t i = 0; i < widths.size() && used < room; ++i) {
      if (WidthUnder(columns[i], cap) == widths[i]) continue;
      ++widths[i];
      ++used;
    }
  }
  return widths;
}

}  // namespace calve::output
