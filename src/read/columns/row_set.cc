#include <algorithm>

#include "read/columns/selection.h"

namespace calve::read {

void Extend(RowSet& rows, RowSpan span) {
  if (span.count <= 0) return;
  if (rows.empty() || span.first > rows.back().end()) {
    rows.push_back(span);
  } else {
    rows.back().count = std::max(rows.back().end(), span.end()) - rows.back().first;
  }
}

RowSet Union(const RowSet& a, const RowSet& b) {
  RowSet sorted(a.size() + b.size());
  std::ranges::merge(a, b, sorted.begin(), {}, &RowSpan::first, &RowSpan::first);
  RowSet rows;
  for (const RowSpan& span : sorted) Extend(rows, span);
  return rows;
}

RowSet Intersection(const RowSet& a, const RowSet& b) {
  RowSet rows;
  for (auto x = a.begin(), y = b.begin(); x != a.end() && y != b.end();) {
    const int64_t first = std::max(x->first, y->first);
    Extend(rows, {first, std::min(x->end(), y->end()) - first});
    ++(x->end() < y->end() ? x : y);
  }
  return rows;
}

bool Overlaps(const RowSet& rows, RowSpan span) {
  const auto next = std::ranges::upper_bound(rows, span.first, {}, &RowSpan::end);
  return next != rows.end() && next->first < span.end();
}

int64_t CountRows(const RowSet& rows) {
  int64_t count = 0;
  for (const RowSpan& span : rows) count += span.count;
  return count;
}

}  // namespace calve::read
