#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace calve::read {

/// Consecutive rows of a file, by position from its start.
struct RowSpan {
  int64_t first = 0;
  int64_t count = 0;

  int64_t end() const { return first + count; }
  bool operator==(const RowSpan& other) const = default;
};

/// Rows as spans that rise, and neither touch nor are empty.
using RowSet = std::vector<RowSpan>;

/// `span` starts no earlier than the last one added.
void Extend(RowSet& rows, RowSpan span);
RowSet Union(const RowSet& a, const RowSet& b);
RowSet Intersection(const RowSet& a, const RowSet& b);
bool Overlaps(const RowSet& rows, RowSpan span);
int64_t CountRows(const RowSet& rows);

/// Which of `total` consecutive rows or values are wanted. A view: it owns nothing.
struct Selection {
  static Selection All(int64_t total) { return {total, total}; }
  static Selection None(int64_t total) { return {total, 0}; }
  static Selection Of(int64_t total, std::span<const uint32_t> picks) {
    return {total, std::ssize(picks), picks.data()};
  }

  int64_t total = 0;
  int64_t count = 0;
  /// `count` rising numbers, each `base` more than an index. Unused where all or none are wanted.
  const uint32_t* picks = nullptr;
  uint32_t base = 0;

  bool is_all() const { return count == total; }
  /// The index of the `i`th wanted one.
  int64_t operator[](int64_t i) const { return is_all() ? i : picks[i] - base; }

  /// Removes the first `size` rows from this selection, and returns what it wanted of them.
  Selection TakeFront(int64_t size) {
    Selection front{size, size, picks, base};
    if (!is_all()) {
      front.count = std::lower_bound(picks, picks + count, base + size) - picks;
      picks += front.count;
    }
    total -= size;
    count -= front.count;
    base += static_cast<uint32_t>(size);
    return front;
  }
};

}  // namespace calve::read
