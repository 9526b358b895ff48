#include "expr/projection.h"

#include <limits>
#include <utility>

#include "expr/rewrite.h"

namespace calve::expr {
namespace {

using format::Literal;
using format::TypeId;
using TransformKind = format::Transform::Kind;

// Projects the leaves that test one column onto one partition field, inclusively.
class Projector {
 public:
  Projector(const format::Type& source, const format::PartitionField& field, int32_t target_id)
      : source_(source), transform_(field.transform), target_{target_id, field.type} {}

  ExprPtr Project(const Expr& leaf) const {
    if (leaf.values.empty()) return Predicate(leaf.op, target_);
    if (leaf.term.transform == transform_) return OnResults(leaf.op, leaf.values);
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

 private:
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
  // int. Adds the partitions in which that puts any values from `first` to `last`.
  void AddOverflowed(int64_t first, int64_t last, std::vector<Literal>& partitions) const {
    const format::Int128 width = transform_.parameter;
    for (const int bits : {32, 64}) {
      if (bits == 64 && source_.id != TypeId::kLong) break;
      const format::Int128 least = -(format::Int128{1} << (bits - 1));
      const format::Int128 first_whole = least / width * width;
      if (first_whole == least || first >= first_whole || last < least) continue;
      partitions.push_back(Literal::Integer(static_cast<int64_t>(first_whole - width - 2 * least)));
    }
  }

  ExprPtr Members(const std::vector<Literal>& values) const {
    std::vector<Literal> partitions;
    partitions.reserve(values.size());
    for (const Literal& value : values) {
      partitions.push_back(Apply(value));
      if (truncates() && value.is_integer())
        AddOverflowed(value.integer(), value.integer(), partitions);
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
    const int64_t most =
        narrow ? std::numeric_limits<int32_t>::max() : std::numeric_limits<int64_t>::max();
    return value.integer() == (step > 0 ? most : -most - 1)
               ? value
               : Literal::Integer(value.integer() + step);
  }

  ExprPtr Range(Op op, const Literal& value) const {
    if (transform_.kind == TransformKind::kBucket) return Predicate(Op::kNotNull, target_);
    const bool wants_low = op == Op::kLt || op == Op::kLtEq;
    const bool open = op == Op::kLt || op == Op::kGt;
    const Literal end = open ? Neighbour(value, wants_low ? -1 : 1) : value;
    const Literal partition = Apply(end);
    std::vector<Literal> overflowed;
    if (wants_low && truncates() && end.is_integer()) {
      AddOverflowed(std::numeric_limits<int64_t>::min(), end.integer(), overflowed);
    }
    // A string that is its own partition is the least in it.
    if (op == Op::kLt && end.is_bytes() && partition == end) return OnResults(op, {partition});
    return Or({OnResults(wants_low ? Op::kLtEq : Op::kGtEq, {partition}),
               Predicate(Op::kIn, target_, std::move(overflowed))});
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
  // An old snapshot's schema may say date where the spec, typed later, says timestamp.
  return field.transform.kind != TransformKind::kIdentity ||
         (field.type->is_timestamp() == term.type->is_timestamp() &&
          field.type->is_nanosecond() == term.type->is_nanosecond());
}

ExprPtr ProjectInclusive(const ExprPtr& expr, const format::PartitionField& field,
                         int32_t target_id) {
  ExprPtr projected = RewriteLeaves(*expr, [&](const Expr& leaf) {
    if (field.transform.kind == TransformKind::kIdentity) {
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
