#include "read/filter/row_filter.h"

#include <arrow/array/data.h>
#include <arrow/util/bit_util.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <type_traits>
#include <vector>

#include "read/columns/vectorised.h"
#include "read/filter/column_values.h"
#include "read/filter/path_filter.h"

// The views and masks go by value: a store to a byte could otherwise change them, for all that the
// compiler knows, and that keeps a loop from being vectorised.
namespace calve::read {
namespace {

using expr::Expr;
using expr::Op;
using format::Int128;
using format::Literal;

// Up to here, a pass over a column of numbers for each member beats hashing.
constexpr size_t kMaxScannedSet = 6;
// Past this many members for each row, hashing them costs more than searching among them.
constexpr size_t kMaxHashedMembersPerRow = 16;
// The budget does not count a row group's verdicts, and a filter may have any number of leaves.
constexpr int64_t kMaxVerdictBytes = 4 << 20;

// A value as a Literal holds it.
template <typename Value>
using Wide = std::conditional_t<std::is_same_v<Value, int32_t>, int64_t,
                                std::conditional_t<std::is_same_v<Value, float>, double, Value>>;

template <typename Value>
Wide<Value> Unwrap(const Literal& literal) {
  if constexpr (std::is_same_v<Value, std::string_view>) {
    return literal.bytes();
  } else if constexpr (std::is_same_v<Value, Int128>) {
    return literal.decimal();
  } else if constexpr (std::is_floating_point_v<Value>) {
    return literal.real();
  } else {
    return literal.integer();
  }
}

// The high bits are the well mixed ones.
uint64_t Hash(int64_t value) { return static_cast<uint64_t>(value) * 0x9E3779B97F4A7C15U; }
// Adding zero turns -0.0 into 0.0.
uint64_t Hash(double value) { return Hash(std::bit_cast<int64_t>(value + 0.0)); }
uint64_t Hash(Int128 value) {
  return Hash(static_cast<int64_t>(value ^ Hash(static_cast<int64_t>(value >> 64))));
}
uint64_t Hash(std::string_view value) {
  return Hash(static_cast<int64_t>(std::hash<std::string_view>()(value)));
}

// For tests that cost more than a branch.
template <typename Values, typename Test>
void KeepEach(Values values, RowMask keep, const Test& test) {
  for (size_t row = 0; row < keep.size(); ++row) {
    if (keep[row] != 0) keep[row] = test(values[row]) ? 1 : 0;
  }
}

template <typename Values>
void KeepMembers(Values values, const std::vector<Literal>& members, RowMask keep) {
  using Value = decltype(values[0]);
  if (members.size() > keep.size() * kMaxHashedMembersPerRow) {
    return KeepEach(values, keep, [&](Wide<Value> value) {
      const auto found = std::ranges::partition_point(
          members, [value](const Literal& member) { return Unwrap<Value>(member) < value; });
      return found != members.end() && Unwrap<Value>(*found) == value;
    });
  }
  // Open addressing, over pointers to the members: sparse enough that most misses need no compare.
  std::vector<const Literal*> slots(std::bit_ceil(std::max<size_t>(members.size() * 3, 1024)));
  const int shift = std::countl_zero(static_cast<uint64_t>(slots.size() - 1));
  const auto slot_of = [&](Wide<Value> value) {
    size_t slot = Hash(value) >> shift;
    while (slots[slot] != nullptr && Unwrap<Value>(*slots[slot]) != value)
      slot = (slot + 1) & (slots.size() - 1);
    return slot;
  };
  for (const Literal& member : members) slots[slot_of(Unwrap<Value>(member))] = &member;
  KeepEach(values, keep, [&](Wide<Value> value) { return slots[slot_of(value)] != nullptr; });
}

// Every comparison of numbers is a test for a closed range, which may be empty.
template <typename Number>
struct Range {
  Number low = 1;
  Number high = 0;
};

template <typename Number>
Range<Number> RangeOf(Op op, Wide<Number> value) {
  using Limits = std::numeric_limits<Number>;
  constexpr Number kMost = Limits::has_infinity ? Limits::infinity() : Limits::max();
  constexpr Number kLeast = Limits::has_infinity ? -Limits::infinity() : Limits::min();
  const auto step = [](Number from, Number towards) -> Number {
    if constexpr (std::is_floating_point_v<Number>) {
      return std::nextafter(from, towards);
    } else {
      return from < towards ? from + 1 : from - 1;
    }
  };
  // The column's type may be too narrow for the value itself.
  const auto nearest = static_cast<Number>(std::clamp<Wide<Number>>(value, kLeast, kMost));
  if (op == Op::kEq) return nearest == value ? Range<Number>{nearest, nearest} : Range<Number>{};
  const bool wants_low = op == Op::kLt || op == Op::kLtEq;
  const bool passes =
      nearest == value ? op == Op::kLtEq || op == Op::kGtEq : (nearest < value) == wants_low;
  const Number far_end = wants_low ? kLeast : kMost;
  if (!passes && nearest == far_end) return {};
  const Number near_end = passes ? nearest : step(nearest, far_end);
  return wants_low ? Range<Number>{far_end, near_end} : Range<Number>{near_end, far_end};
}

template <typename Number>
void KeepRange(NumberValues<Number> values, Range<Number> range, bool inside, RowMask keep) {
  const uint8_t flip = inside ? 0 : 1;
  Vectorised([=] {
    for (size_t row = 0; row < keep.size(); ++row) {
      const Number value = values[row];
      keep[row] &=
          (static_cast<uint8_t>(value >= range.low) & static_cast<uint8_t>(value <= range.high)) ^
          flip;
    }
  });
}

template <typename Number>
void KeepPassing(NumberValues<Number> values, Op op, const std::vector<Literal>& literals,
                 RowMask keep) {
  if (op == Op::kIsNan) {
    constexpr Number kInfinity = std::numeric_limits<Number>::infinity();
    return KeepRange<Number>(values, {-kInfinity, kInfinity}, false, keep);
  }
  if (op != Op::kIn)
    return KeepRange(values, RangeOf<Number>(op, Unwrap<Number>(literals.front())), true, keep);
  if (literals.size() > kMaxScannedSet) return KeepMembers(values, literals, keep);
  std::vector<uint8_t> unmatched(keep.size(), 1);
  for (const Literal& member : literals) {
    KeepRange(values, RangeOf<Number>(Op::kEq, Unwrap<Number>(member)), false, unmatched);
  }
  DropRows(unmatched, keep);
}

void KeepPassing(ByteValues values, Op op, const std::vector<Literal>& literals, RowMask keep) {
  if (op == Op::kIn) return KeepMembers(values, literals, keep);
  const std::string_view other = literals.front().bytes();
  if (op == Op::kEq)
    return KeepEach(values, keep, [other](std::string_view value) { return value == other; });
  if (op == Op::kStartsWith) {
    return KeepEach(values, keep,
                    [other](std::string_view value) { return value.starts_with(other); });
  }
  const bool wants_low = op == Op::kLt || op == Op::kLtEq;
  const int threshold = op == Op::kLt || op == Op::kGtEq ? 0 : 1;
  KeepEach(values, keep,
           [=](std::string_view value) { return (value.compare(other) < threshold) == wants_low; });
}

// A null row's index is in range too.
void KeepByEntry(const Expr& leaf, const arrow::ArrayData& column, RowMask keep,
                 EntryVerdicts* verdicts) {
  const auto passes = verdicts ? verdicts->Of(leaf, *column.dictionary)
                               : EntryVerdicts().Of(leaf, *column.dictionary);
  const int32_t* indices = column.GetValues<int32_t>(1);
  const uint8_t* entry_passes = passes->data();
  for (size_t row = 0; row < keep.size(); ++row) keep[row] &= entry_passes[indices[row]];
}

void KeepPassingTest(const Expr& leaf, const arrow::ArrayData& column, bool are_rows,
                     RowMask keep) {
  if (const expr::PathTest* path = expr::PathTest::Of(leaf)) {
    const Status status = KeepPassingPaths(*path, column, keep);
    if (!status.ok()) throw std::runtime_error(status.message());
  } else {
    dynamic_cast<const expr::ColumnTest&>(*leaf.test).Keep(column, are_rows, keep);
  }
}

// No value of 18 digits reaches the ends of 64 bits, so a literal cut to them compares the same.
template <typename Unscaled>
void KeepNarrowDecimals(Op op, const Expr& leaf, const arrow::ArrayData& column, RowMask keep) {
  std::vector<Literal> literals;
  literals.reserve(leaf.values.size());
  for (const Literal& value : leaf.values) {
    literals.push_back(Literal::Integer(
        static_cast<int64_t>(std::clamp<Int128>(value.decimal(), INT64_MIN, INT64_MAX))));
  }
  KeepPassing(NumberValues<Unscaled>(column), op, literals, keep);
}

// Clears the values that fail the leaf, or its opposite if it is negative. It has no transform and
// is no null test, and no null is still kept.
void KeepPassingValues(const Expr& leaf, const arrow::ArrayData& column, bool are_rows,
                       RowMask keep) {
  if (leaf.test) return KeepPassingTest(leaf, column, are_rows, keep);
  const Op op = IsNegative(leaf.op) ? Opposite(leaf.op) : leaf.op;
  const arrow::Type::type layout = column.type->id();
  if (layout == arrow::Type::DECIMAL32) return KeepNarrowDecimals<int32_t>(op, leaf, column, keep);
  if (layout == arrow::Type::DECIMAL64) return KeepNarrowDecimals<int64_t>(op, leaf, column, keep);
  if (leaf.term.type->id != format::TypeId::kBoolean) {
    return VisitValues(column, *leaf.term.type,
                       [&](auto values) { KeepPassing(values, op, leaf.values, keep); });
  }
  for (const bool value : {false, true}) {
    if (expr::Holds(leaf, Literal::Boolean(value)) == expr::IsNegative(leaf.op)) {
      KeepWhereBit(column.GetValues<uint8_t>(1, 0), column.offset, !value, keep);
    }
  }
}

Literal ToLiteral(int32_t value) { return Literal::Integer(value); }
Literal ToLiteral(int64_t value) { return Literal::Integer(value); }
Literal ToLiteral(double value) { return Literal::Real(value); }
Literal ToLiteral(format::Int128 value) { return Literal::Decimal(value); }
Literal ToLiteral(std::string_view value) { return Literal::Bytes(std::string(value)); }

void KeepByValidity(const arrow::ArrayData& column, bool valid, RowMask keep) {
  const bool all_null = column.type->id() == arrow::Type::NA;
  if (!all_null && column.MayHaveNulls()) {
    KeepWhereBit(column.GetValues<uint8_t>(0, 0), column.offset, valid, keep);
  } else if (all_null == valid) {
    std::ranges::fill(keep, 0);
  }
}

void KeepPositive(const Expr& leaf, const arrow::ArrayData& column, RowMask keep,
                  EntryVerdicts* verdicts) {
  KeepByValidity(column, true, keep);
  if (!AnyKept(keep)) return;
  if (column.dictionary) return KeepByEntry(leaf, column, keep, verdicts);
  KeepPassingValues(leaf, column, /*are_rows=*/true, keep);
}

void ApplyLeaf(const Expr& leaf, const arrow::ArrayData& column, RowMask keep,
               EntryVerdicts* verdicts) {
  if (leaf.op == Op::kIsNull || leaf.op == Op::kNotNull) {
    KeepByValidity(column, leaf.op == Op::kNotNull, keep);
  } else if (leaf.term.is_transformed()) {
    for (size_t row = 0; row < keep.size(); ++row) {
      if (keep[row] == 0) continue;
      keep[row] =
          Holds(leaf, LiteralAt(column, *leaf.term.type, static_cast<int64_t>(row))) ? 1 : 0;
    }
  } else if (IsNegative(leaf.op)) {
    std::vector<uint8_t> positive(keep.begin(), keep.end());
    KeepPositive(leaf, column, positive, verdicts);
    DropRows(positive, keep);
  } else {
    KeepPositive(leaf, column, keep, verdicts);
  }
}

}  // namespace

// The other slices wait for the lock, as they would only do the same work.
std::shared_ptr<const std::vector<uint8_t>> EntryVerdicts::Of(const Expr& leaf,
                                                              const arrow::ArrayData& dictionary) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = by_leaf_.find(&leaf); known != by_leaf_.end()) return known->second;
  const auto passes = std::make_shared<std::vector<uint8_t>>(dictionary.length, 1);
  KeepPassingValues(leaf, dictionary, /*are_rows=*/false, *passes);
  if (bytes_ < kMaxVerdictBytes) by_leaf_.emplace(&leaf, passes);
  bytes_ += dictionary.length;
  return passes;
}

Literal LiteralAt(const arrow::ArrayData& column, const format::Type& type, int64_t row) {
  const auto bit = [&](int buffer) {
    return arrow::bit_util::GetBit(column.GetValues<uint8_t>(buffer, 0), column.offset + row);
  };
  if (column.type->id() == arrow::Type::NA || (column.MayHaveNulls() && !bit(0))) return {};
  if (type.id == format::TypeId::kBoolean) return Literal::Boolean(bit(1));
  return VisitValues(column, type, [row](const auto& values) {
    return ToLiteral(values[static_cast<size_t>(row)]);
  });
}

void FilterRows(const Expr& expr, const ColumnOf& column_of, RowMask keep,
                EntryVerdicts* verdicts) {
  if (expr.op == Op::kTrue || !AnyKept(keep)) return;
  if (expr.op == Op::kFalse) {
    std::ranges::fill(keep, 0);
  } else if (expr.op == Op::kAnd) {
    for (const expr::ExprPtr& child : expr.children) FilterRows(*child, column_of, keep, verdicts);
  } else if (expr.op == Op::kOr) {
    // Each alternative sees only the rows that none before it has matched.
    std::vector<uint8_t> unmatched(keep.begin(), keep.end());
    std::vector<uint8_t> matched;
    for (const expr::ExprPtr& child : expr.children) {
      matched = unmatched;
      FilterRows(*child, column_of, matched, verdicts);
      DropRows(matched, unmatched);
    }
    DropRows(unmatched, keep);
  } else {
    ApplyLeaf(expr, column_of(expr.term.field_id), keep, verdicts);
  }
}

}  // namespace calve::read
