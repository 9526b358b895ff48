#include "plan/value_range.h"

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

#include "expr/bounds.h"

namespace calve::plan {
namespace {

using expr::Op;
using format::Literal;

bool StartsEarlier(const ValueRange& a, const ValueRange& b) {
  return !b.low.is_null() && (a.low.is_null() || a.low.Compare(b.low) < 0);
}

bool EndsEarlier(const ValueRange& a, const ValueRange& b) {
  return !a.high.is_null() && (b.high.is_null() || a.high.Compare(b.high) < 0);
}

}  // namespace

ValueRange ValueRange::Recorded(Literal lower, Literal upper) {
  if (!expr::AreUsableLimits(lower, upper)) return {};
  return {std::move(lower), std::move(upper)};
}

ValueRange ValueRange::Passing(const expr::Expr& filter, int32_t field_id) {
  if (filter.is_junction()) {
    const bool narrows = filter.op == Op::kAnd;
    ValueRange range = Passing(*filter.children.front(), field_id);
    for (const expr::ExprPtr& child : std::span(filter.children).subspan(1)) {
      ValueRange next = Passing(*child, field_id);
      if (StartsEarlier(range, next) == narrows) range.low = std::move(next.low);
      if (EndsEarlier(next, range) == narrows) range.high = std::move(next.high);
    }
    return range;
  }
  if (filter.is_constant() || filter.term.field_id != field_id || filter.term.is_transformed()) {
    return {};
  }
  switch (filter.op) {
    case Op::kLt:
    case Op::kLtEq:
      return {.high = filter.values.front()};
    case Op::kGt:
    case Op::kGtEq:
    case Op::kStartsWith:
      return {.low = filter.values.front()};
    case Op::kEq:
    case Op::kIn:
      return {filter.values.front(), filter.values.back()};
    default:
      return {};
  }
}

void ValueRange::Narrow(const ValueRange& other) {
  if (StartsEarlier(*this, other)) low = other.low;
  if (EndsEarlier(other, *this)) high = other.high;
}

bool HasAgreedOrder(const format::Type& type) {
  using enum format::TypeId;
  return !type.is_nested() && type.id != kUuid && type.id != kVariant && type.id != kGeometry &&
         type.id != kGeography;
}

RangeIndex::RangeIndex(std::vector<ValueRange> ranges)
    : ranges_(std::move(ranges)), by_low_(ranges_.size()), farthest_(ranges_.size()) {
  std::iota(by_low_.begin(), by_low_.end(), 0);
  by_high_ = by_low_;
  const auto range_at = [&](size_t place) -> const ValueRange& { return ranges_[place]; };
  std::ranges::sort(by_low_, StartsEarlier, range_at);
  std::ranges::sort(by_high_, EndsEarlier, range_at);
  if (!ranges_.empty()) LinkTree(0, ranges_.size());
}

size_t RangeIndex::LinkTree(size_t begin, size_t end) {
  const size_t root = std::midpoint(begin, end);
  size_t& farthest = farthest_[root] = by_low_[root];
  for (const auto& [from, to] : {std::pair(begin, root), std::pair(root + 1, end)}) {
    if (from == to) continue;
    const size_t below = LinkTree(from, to);
    if (EndsEarlier(ranges_[farthest], ranges_[below])) farthest = below;
  }
  return farthest;
}

size_t RangeIndex::Count(const ValueRange& wanted) const {
  const auto start_in_time = std::ranges::partition_point(
      by_low_, [&](size_t place) { return !wanted.EndsBefore(ranges_[place]); });
  const auto end_too_soon = std::ranges::partition_point(
      by_high_, [&](size_t place) { return ranges_[place].EndsBefore(wanted); });
  return (start_in_time - by_low_.begin()) - (end_too_soon - by_high_.begin());
}

std::vector<size_t> RangeIndex::Find(const ValueRange& wanted) const {
  std::vector<size_t> found;
  Search(0, ranges_.size(), wanted, found);
  std::ranges::sort(found);
  return found;
}

void RangeIndex::Search(size_t begin, size_t end, const ValueRange& wanted,
                        std::vector<size_t>& found) const {
  if (begin == end) return;
  const size_t root = std::midpoint(begin, end);
  if (ranges_[farthest_[root]].EndsBefore(wanted)) return;
  Search(begin, root, wanted, found);
  const ValueRange& range = ranges_[by_low_[root]];
  if (wanted.EndsBefore(range)) return;
  if (!range.EndsBefore(wanted)) found.push_back(by_low_[root]);
  Search(root + 1, end, wanted, found);
}

}  // namespace calve::plan
