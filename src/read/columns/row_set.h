#pragma once

#include <vector>

#include "read/columns/selection.h"

namespace calve::read {

/// Rows as spans that rise, and neither touch nor are empty.
using RowSet = std::vector<RowSpan>;

/// `span` starts no earlier than the last one added.
void Extend(RowSet& rows, RowSpan span);
RowSet Union(const RowSet& a, const RowSet& b);
RowSet Intersection(const RowSet& a, const RowSet& b);
bool Overlaps(const RowSet& rows, RowSpan span);
int64_t CountRows(const RowSet& rows);

}  // namespace calve::read
