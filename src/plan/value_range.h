#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "expr/expr.h"
#include "format/literal.h"

namespace calve::plan {

/// Values of one type, from `low` to `high` inclusive. A null end is open, and neither is NaN.
struct ValueRange {
  format::Literal low;
  format::Literal high;

  /// From limits that a writer recorded. Open unless both are given and make sense.
  static ValueRange Recorded(format::Literal lower, format::Literal upper);
  /// Holds the field's value in every row that passes the filter. Unless it is open at both ends,
  /// neither null nor NaN passes.
  static ValueRange Passing(const expr::Expr& filter, int32_t field_id);

  bool is_open() const { return low.is_null() && high.is_null(); }
  bool EndsBefore(const ValueRange& other) const {
    return !high.is_null() && !other.low.is_null() && high.Compare(other.low) < 0;
  }
  bool Overlaps(const ValueRange& other) const {
    return !EndsBefore(other) && !other.EndsBefore(*this);
  }
  /// Keeps the later start and the earlier end, even where they cross. It then overlaps just those
  /// ranges that overlap both.
  void Narrow(const ValueRange& other);
};

/// Whether all writers order the limits of this type as `Literal::Compare` does.
bool HasAgreedOrder(const format::Type& type);

/// Finds which of many ranges overlap another, in logarithmic time for each one found. No range may
/// end before it starts. Immutable and thread-safe.
class RangeIndex {
 public:
  explicit RangeIndex(std::vector<ValueRange> ranges);

  /// The size of `Find`'s answer, in logarithmic time.
  size_t Count(const ValueRange& wanted) const;
  /// Places among the ranges given, rising.
  std::vector<size_t> Find(const ValueRange& wanted) const;

  static constexpr size_t kBytesPerRange = sizeof(ValueRange) + 3 * sizeof(size_t);

 private:
  size_t LinkTree(size_t begin, size_t end);
  void Search(size_t begin, size_t end, const ValueRange& wanted, std::vector<size_t>& found) const;

  std::vector<ValueRange> ranges_;
  /// Read as a tree too, in which the middle of each span is its root.
  std::vector<size_t> by_low_;
  /// For each root, the range under it that ends last.
  std::vector<size_t> farthest_;
  std::vector<size_t> by_high_;
};

}  // namespace calve::plan
