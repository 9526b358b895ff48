#include "expr/bounds.h"

#include <algorithm>
#include <limits>
#include <span>
#include <utility>

#include "expr/leaf_test.h"
#include "expr/rewrite.h"

namespace calve::expr {
namespace {

using format::Literal;
using format::TypeId;
using TransformKind = format::Transform::Kind;

// Copying more than this for every file, row group and page would cost more than it saves.
constexpr size_t kMaxNarrowedSet = 256;

bool HasBothLimits(const Bounds& bounds) {
  return !bounds.lower.is_null() && !bounds.upper.is_null();
}

bool HasUsableLimits(const Bounds& bounds) { return AreUsableLimits(bounds.lower, bounds.upper); }

bool IsOneValue(const Bounds& bounds) {
  return HasBothLimits(bounds) && bounds.lower.Compare(bounds.upper) == 0;
}

void ForgetLimits(Bounds& bounds) { bounds.lower = bounds.upper = Literal(); }

// Leaves limits that hold in unsigned order even if they were found by comparing signed halves.
void AllowForSignedUuids(Bounds& bounds) {
  constexpr size_t kHalf = 8;
  if (!HasBothLimits(bounds)) return ForgetLimits(bounds);
  const std::string& lower = bounds.lower.bytes();
  const std::string& upper = bounds.upper.bytes();
  if (lower.size() != 2 * kHalf || upper.size() != 2 * kHalf) return ForgetLimits(bounds);
  const auto same_sign = [&](size_t at) { return ((lower[at] ^ upper[at]) & 0x80) == 0; };
  if (!same_sign(0)) return ForgetLimits(bounds);
  if (lower.compare(0, kHalf, upper, 0, kHalf) == 0 && same_sign(kHalf)) return;
  bounds.lower = Literal::Bytes(lower.substr(0, kHalf).append(kHalf, '\x00'));
  bounds.upper = Literal::Bytes(upper.substr(0, kHalf).append(kHalf, '\xff'));
}

// Every transform but bucket keeps the order.
void TransformLimits(const Term& term, Bounds& bounds) {
  if (term.transform.kind == TransformKind::kBucket && !IsOneValue(bounds))
    return ForgetLimits(bounds);
  bounds.lower = term.transform.Apply(*term.type, bounds.lower);
  bounds.upper = term.transform.Apply(*term.type, bounds.upper);
}

// Turns what is said of a field into what is certain of the term.
void MakeTrustworthy(const Term& term, Bounds& bounds) {
  // Either there are no rows, or the writer is wrong.
  if (!bounds.may_have_null && !bounds.may_have_nan && !bounds.may_have_value) bounds = {};
  if (!term.type->is_floating()) bounds.may_have_nan = false;
  if (bounds.lower.is_nan() || bounds.upper.is_nan() ||
      (HasBothLimits(bounds) && !HasUsableLimits(bounds))) {
    ForgetLimits(bounds);
  }
  if (term.type->id == TypeId::kUuid && !bounds.unsigned_uuids) AllowForSignedUuids(bounds);
  if (term.is_transformed()) TransformLimits(term, bounds);
}

std::span<const Literal> WithinLimits(const std::vector<Literal>& values, const Bounds& bounds) {
  const auto first = std::ranges::partition_point(values, [&](const Literal& value) {
    return !bounds.lower.is_null() && value.Compare(bounds.lower) < 0;
  });
  const auto last = std::partition_point(first, values.end(), [&](const Literal& value) {
    return bounds.upper.is_null() || value.Compare(bounds.upper) <= 0;
  });
  return {first, last};
}

struct Outcomes {
  bool may_pass = false;
  bool may_fail = false;
};

Outcomes OrderingOutcomes(const Expr& leaf, const Bounds& bounds) {
  const bool wants_low = leaf.op == Op::kLt || leaf.op == Op::kLtEq;
  const Literal& best = wants_low ? bounds.lower : bounds.upper;
  const Literal& worst = wants_low ? bounds.upper : bounds.lower;
  return {.may_pass = best.is_null() || HoldsForResult(leaf, best),
          .may_fail = worst.is_null() || !HoldsForResult(leaf, worst)};
}

Outcomes PrefixOutcomes(std::string_view prefix, const Bounds& bounds) {
  const auto compare_head = [&](const Literal& limit, int if_unknown) {
    return limit.is_null() ? if_unknown : limit.bytes().compare(0, prefix.size(), prefix);
  };
  const int lower = compare_head(bounds.lower, -1);
  const int upper = compare_head(bounds.upper, 1);
  return {.may_pass = lower <= 0 && upper >= 0, .may_fail = lower != 0 || upper != 0};
}

// For the values that are neither null nor NaN.
Outcomes ValueOutcomes(const Expr& leaf, const Bounds& bounds) {
  if (IsOrdering(leaf.op)) return OrderingOutcomes(leaf, bounds);
  Outcomes positive{.may_fail = true};
  if (leaf.op == Op::kStartsWith || leaf.op == Op::kNotStartsWith) {
    positive = PrefixOutcomes(leaf.values.front().bytes(), bounds);
  } else if (!WithinLimits(leaf.values, bounds).empty()) {
    positive = {.may_pass = true, .may_fail = !IsOneValue(bounds)};
  }
  if (IsNegative(leaf.op)) std::swap(positive.may_pass, positive.may_fail);
  return positive;
}

// Null where the bounds prove nothing.
ExprPtr SimplifyLeaf(const Expr& leaf, Bounds bounds) {
  MakeTrustworthy(leaf.term, bounds);
  Outcomes outcomes = bounds.may_have_value ? ValueOutcomes(leaf, bounds) : Outcomes{};
  const auto allow_for = [&](const Literal& value) {
    (HoldsForResult(leaf, value) ? outcomes.may_pass : outcomes.may_fail) = true;
  };
  if (bounds.may_have_null) allow_for(Literal());
  if (bounds.may_have_nan) allow_for(Literal::Real(std::numeric_limits<double>::quiet_NaN()));
  if (outcomes.may_pass != outcomes.may_fail) return Always(outcomes.may_pass);

  if (leaf.op != Op::kIn && leaf.op != Op::kNotIn) return nullptr;
  const std::span<const Literal> members = WithinLimits(leaf.values, bounds);
  if (members.size() == leaf.values.size() || members.size() > kMaxNarrowedSet) return nullptr;
  return Predicate(leaf.op, leaf.term, {members.begin(), members.end()});
}

// Code can be asked only of single values. Floats that compare equal need not be the same.
ExprPtr SimplifyTest(const Expr& leaf, Bounds bounds) {
  MakeTrustworthy(leaf.term, bounds);
  const bool fails_all = leaf.op == Op::kFails;
  if (!bounds.may_have_value && !bounds.may_have_nan) return Always(fails_all);
  if (!leaf.test->MayHold(bounds)) return Always(fails_all);
  if (leaf.term.type->is_floating() || !IsOneValue(bounds)) return nullptr;
  if (!leaf.test->Holds(bounds.lower)) return Always(fails_all);
  return bounds.may_have_null ? nullptr : Always(!fails_all);
}

}  // namespace

Bounds Bounds::Exactly(const Literal& value) {
  Bounds bounds{.may_have_null = value.is_null(), .may_have_nan = value.is_nan()};
  bounds.may_have_value = !bounds.may_have_null && !bounds.may_have_nan;
  if (bounds.may_have_value) bounds.lower = bounds.upper = value;
  return bounds;
}

void Bounds::Widen(const Bounds& other) {
  variant_lower = variant_upper = {};
  may_have_null |= other.may_have_null;
  may_have_nan |= other.may_have_nan;
  if (!other.may_have_value) return;
  const bool had_value = std::exchange(may_have_value, true);
  if (!HasUsableLimits(other) || (had_value && !HasUsableLimits(*this))) return ForgetLimits(*this);
  if (!had_value || other.lower.Compare(lower) < 0) lower = other.lower;
  if (!had_value || other.upper.Compare(upper) > 0) upper = other.upper;
  unsigned_uuids = other.unsigned_uuids && (unsigned_uuids || !had_value);
}

ExprPtr Simplify(const ExprPtr& expr, const BoundsOf& bounds_of) {
  ExprPtr simpler = RewriteLeaves(*expr, [&](const Expr& leaf) {
    Bounds bounds = bounds_of(leaf.term);
    if (leaf.test) return SimplifyTest(leaf, std::move(bounds));
    // Null and NaN tests need no limits, and theirs may be of a type that has no order.
    if (leaf.values.empty()) ForgetLimits(bounds);
    return SimplifyLeaf(leaf, std::move(bounds));
  });
  return simpler ? simpler : expr;
}

Bounds FileBounds(const format::ContentFile& file, int32_t field_id, const format::Type& type) {
  Bounds bounds{.may_have_nan = type.is_floating()};
  const format::ColumnMetrics* metrics = file.FindMetrics(field_id);
  // Counts under the id of a nested column describe its leaves, if anything.
  if (metrics == nullptr || type.is_nested()) return bounds;

  // Negative where unknown.
  const int64_t values = metrics->value_count.value_or(-1);
  const int64_t nulls = metrics->null_count.value_or(-1);
  const int64_t nans = type.is_floating() ? metrics->nan_count.value_or(-1) : 0;
  // A writer that counted no row has counted no null or NaN either.
  const bool has_counted = file.record_count > 0 && values != 0;
  // Some writers do not count the rows in which a struct above the field is null.
  const bool counts_every_row = has_counted && (values < 0 || values >= file.record_count);
  bounds.may_have_null = nulls != 0 || !counts_every_row;
  bounds.may_have_nan = type.is_floating() && (nans != 0 || !has_counted);
  const bool has_limits = metrics->lower_bound || metrics->upper_bound;
  if (values > 0 && !has_limits) {
    if (nulls == values) bounds.may_have_nan = false;
    bounds.may_have_value = values - std::max<int64_t>(nulls, 0) != std::max<int64_t>(nans, 0);
  }

  if (type.id == TypeId::kVariant && metrics->lower_bound && metrics->upper_bound) {
    bounds.variant_lower = *metrics->lower_bound;
    bounds.variant_upper = *metrics->upper_bound;
  }
  const bool ordered =
      type.id != TypeId::kVariant && type.id != TypeId::kGeometry && type.id != TypeId::kGeography;
  // Java merges the unsigned limits of row groups in signed order; the result holds in neither.
  const bool merged_uuids = type.id == TypeId::kUuid && file.split_offsets.size() > 1;
  if (ordered && !merged_uuids) {
    Limits limits = RecordedLimits(type, metrics->lower_bound, metrics->upper_bound);
    bounds.lower = std::move(limits.lower);
    bounds.upper = std::move(limits.upper);
  }
  return bounds;
}

}  // namespace calve::expr
