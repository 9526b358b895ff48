#include <algorithm>
#include <limits>
#include <utility>

#include "expr/partition_filter.h"
#include "expr/rewrite.h"
#include "format/time_units.h"

namespace calve::expr {
namespace {

using format::Literal;
using format::TypeId;
using TransformKind = format::Transform::Kind;

constexpr int64_t kLeastLong = std::numeric_limits<int64_t>::min();
constexpr int64_t kMostLong = std::numeric_limits<int64_t>::max();
// With any wider, Java's truncation of an int overflows for ordinary values too.
constexpr int32_t kWidestTrustedTruncation = 1 << 30;

bool IsInteger(const format::Type& type) {
  return type.id == TypeId::kInt || type.id == TypeId::kLong;
}

bool MayHoldBetween(const Expr& leaf, int64_t first, int64_t last) {
  const auto bounds_of = [&](const Term&) {
    return Bounds{
        .may_have_null = false, .lower = Literal::Integer(first), .upper = Literal::Integer(last)};
  };
  return Simplify(ExprPtr(ExprPtr(), &leaf), bounds_of)->op != Op::kFalse;
}

// Projects the leaves that test one column onto one partition field, inclusively.
class Projector {
 public:
  Projector(const format::Type& source, const format::PartitionField& field, int32_t target_id)
      : source_(source), transform_(field.transform), target_{target_id, field.type} {}

  ExprPtr Project(const Expr& leaf) const {
    if (leaf.test) return True();
    if (leaf.values.empty()) return Predicate(leaf.op, target_);
    return Or({Unwrapped(leaf), WrappedTruncations(leaf), WrappedHours(leaf)});
  }

 private:
  ExprPtr Unwrapped(const Expr& leaf) const {
    if (leaf.term.transform == transform_) return OfSameTransform(leaf);
    if (leaf.term.is_transformed()) return True();
    if (is_day_of_date()) return OnResults(leaf.op, leaf.values);
    switch (leaf.op) {
      case Op::kEq:
      case Op::kIn:
        return Members(leaf.values);
      case Op::kNotEq:
      case Op::kNotIn:
        return NonMembers(leaf.values);
      case Op::kStartsWith:
      case Op::kNotStartsWith:
        return Prefix(leaf.op, leaf.values.front());
      default:
        return Range(leaf.op, leaf.values.front());
    }
  }

  bool is_day_of_date() const {
    return transform_.kind == TransformKind::kDay && source_.id == TypeId::kDate;
  }
  bool truncates() const { return transform_.kind == TransformKind::kTruncate; }
  Literal Apply(const Literal& value) const { return transform_.Apply(source_, value); }

  // Java 0.10 and older put times before 1970 one partition too high.
  bool may_be_one_too_high() const {
    return transform_.kind >= TransformKind::kYear && transform_.kind <= TransformKind::kHour &&
           !is_day_of_date();
  }

  // Later ones put a time before 1970 one too low where it is the last tick of its period's first
  // second, such as 00:00:00.999999.
  bool may_be_one_too_low() const { return may_be_one_too_high() && source_.is_timestamp(); }

  // The lowest partition that holds this value or any above it.
  Literal LowestFrom(const Literal& value) const {
    if (!may_be_one_too_low() || value.integer() >= 0) return Apply(value);
    const int64_t second = format::UnitsPerSecond(source_);
    return Apply(Literal::Integer(std::max(value.integer(), kLeastLong + second) - second));
  }

  bool EndsASecond(const Literal& value) const {
    const int64_t second = format::UnitsPerSecond(source_);
    return format::FloorMod(value.integer(), second) == second - 1;
  }

  ExprPtr OfSameTransform(const Expr& leaf) const {
    ExprPtr as_given = OnResults(leaf.op, leaf.values);
    if (!may_be_one_too_low()) return as_given;
    std::vector<Literal> lowered = leaf.values;
    for (Literal& value : lowered) {
      if (value.integer() < 0) value = Literal::Integer(value.integer() - 1);
    }
    return Or({std::move(as_given), OnResults(leaf.op, std::move(lowered))});
  }

  // A predicate on what the transform gives, widened to what writers have stored for that.
  ExprPtr OnResults(Op op, std::vector<Literal> values) const {
    if (!may_be_one_too_high()) return Predicate(op, target_, std::move(values));
    if (op == Op::kEq || op == Op::kIn) {
      op = Op::kIn;
      for (size_t i = values.size(); i-- > 0;) {
        if (values[i].integer() < 0) values.push_back(Literal::Integer(values[i].integer() + 1));
      }
    } else if (op == Op::kNotEq || op == Op::kNotIn) {
      std::erase_if(values, [](const Literal& value) { return value.integer() <= 0; });
    } else if ((op == Op::kLt || op == Op::kLtEq) &&
               values.front().integer() < (op == Op::kLt ? 1 : 0)) {
      values.front() = Literal::Integer(values.front().integer() + 1);
    }
    return Predicate(op, target_, std::move(values));
  }

  // In Java, truncating the least few integers wraps around, in 32 bits too if a long was once an
  // int.
  ExprPtr WrappedTruncations(const Expr& leaf) const {
    if (!truncates() || !IsInteger(source_)) return False();
    const format::Int128 width = transform_.parameter;
    std::vector<Literal> partitions;
    for (const int bits : {32, 64}) {
      if (bits == 64 && source_.id != TypeId::kLong) break;
      const format::Int128 least = -(format::Int128{1} << (bits - 1));
      const format::Int128 first_whole = least / width * width;
      if (first_whole == least || !MayHoldBetween(leaf, static_cast<int64_t>(least),
                                                  static_cast<int64_t>(first_whole - 1))) {
        continue;
      }
      partitions.push_back(Literal::Integer(static_cast<int64_t>(first_whole - width - 2 * least)));
    }
    return Predicate(Op::kIn, target_, std::move(partitions));
  }

  // The hours of the farthest times, which some engines write for infinity, wrap around in 32 bits.
  ExprPtr WrappedHours(const Expr& leaf) const {
    constexpr int64_t kHour = format::kSecondsPerHour * format::kMicrosPerSecond;
    constexpr int64_t kFarthestThatFits = std::numeric_limits<int32_t>::max() * kHour;
    constexpr int64_t kNearestWrapped = (int64_t{1} << 32) - kMostLong / kHour - 2;
    if (transform_.kind != TransformKind::kHour || source_.is_nanosecond()) return False();
    return Or({MayHoldBetween(leaf, kFarthestThatFits, kMostLong)
                   ? Predicate(Op::kLtEq, target_, {Literal::Integer(-kNearestWrapped)})
                   : False(),
               MayHoldBetween(leaf, kLeastLong, -kFarthestThatFits)
                   ? Predicate(Op::kGtEq, target_, {Literal::Integer(kNearestWrapped)})
                   : False()});
  }

  ExprPtr Members(const std::vector<Literal>& values) const {
    std::vector<Literal> partitions;
    partitions.reserve(values.size());
    for (const Literal& value : values) {
      partitions.push_back(Apply(value));
      if (may_be_one_too_low() && EndsASecond(value)) partitions.push_back(LowestFrom(value));
    }
    return OnResults(Op::kIn, std::move(partitions));
  }

  // Only a string shorter than the width has a partition to itself.
  ExprPtr NonMembers(std::vector<Literal> values) const {
    if (!truncates() || !values.front().is_bytes()) return True();
    std::erase_if(values, [&](const Literal& value) {
      return Apply(Literal::Bytes(value.bytes() + 'x')).bytes().size() <= value.bytes().size();
    });
    return Predicate(Op::kNotIn, target_, std::move(values));
  }

  ExprPtr Prefix(Op op, const Literal& prefix) const {
    if (!truncates()) return True();
    Literal kept = Apply(prefix);
    if (op == Op::kNotStartsWith && kept != prefix) return True();
    return Predicate(op, target_, {std::move(kept)});
  }

  // The value `step` away, for the types that have one; else the value itself.
  Literal Neighbour(const Literal& value, int step) const {
    if (source_.id == TypeId::kDecimal) return Literal::Decimal(value.decimal() + step);
    if (!value.is_integer()) return value;
    const bool narrow = source_.id == TypeId::kInt || source_.id == TypeId::kDate;
    const int64_t most = narrow ? std::numeric_limits<int32_t>::max() : kMostLong;
    return value.integer() == (step > 0 ? most : -most - 1)
               ? value
               : Literal::Integer(value.integer() + step);
  }

  ExprPtr Range(Op op, const Literal& value) const {
    if (transform_.kind == TransformKind::kBucket) return Predicate(Op::kNotNull, target_);
    const bool wants_low = op == Op::kLt || op == Op::kLtEq;
    const bool open = op == Op::kLt || op == Op::kGt;
    const Literal end = open ? Neighbour(value, wants_low ? -1 : 1) : value;
    if (!wants_low) return OnResults(Op::kGtEq, {LowestFrom(end)});
    const Literal partition = Apply(end);
    // A string that is its own partition is the least in it.
    return OnResults(open && end.is_bytes() && partition == end ? Op::kLt : Op::kLtEq, {partition});
  }

  const format::Type& source_;
  const format::Transform& transform_;
  Term target_;
};

}  // namespace

bool CanProject(const Term& term, const format::PartitionField& field) {
  if (field.source_id != term.field_id || !field.type || field.type->id == TypeId::kUnknown ||
      field.transform.kind == TransformKind::kVoid || !field.transform.AppliesTo(*term.type)) {
    return false;
  }
  if (field.transform.kind == TransformKind::kTruncate && IsInteger(*term.type)) {
    return field.transform.parameter <= kWidestTrustedTruncation;
  }
  // An old snapshot's schema may say date where the spec, typed later, says timestamp.
  return field.transform.kind != TransformKind::kIdentity ||
         (field.type->is_timestamp() == term.type->is_timestamp() &&
          field.type->is_nanosecond() == term.type->is_nanosecond());
}

ExprPtr ProjectInclusive(const ExprPtr& expr, const format::PartitionField& field,
                         int32_t target_id) {
  ExprPtr projected = RewriteLeaves(*expr, [&](const Expr& leaf) {
    if (field.transform.kind == TransformKind::kIdentity) {
      if (leaf.test) return Passing(leaf.op, {target_id, leaf.term.type}, leaf.test);
      return Predicate(leaf.op, {target_id, leaf.term.type, leaf.term.transform}, leaf.values);
    }
    return Projector(*leaf.term.type, field, target_id).Project(leaf);
  });
  return projected ? projected : expr;
}

ExprPtr ProjectStrict(const ExprPtr& expr, const format::PartitionField& field, int32_t target_id) {
  // Every row matches where none may fail.
  return Not(ProjectInclusive(Not(expr), field, target_id));
}

}  // namespace calve::expr
