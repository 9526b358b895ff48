#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "format/schema.h"
#include "format/transform.h"

namespace calve::expr {

enum class Op : uint8_t {
  kTrue,
  kFalse,
  kAnd,
  kOr,
  kIsNull,
  kNotNull,
  kIsNan,
  kNotNan,
  kLt,
  kLtEq,
  kGt,
  kGtEq,
  kEq,
  kNotEq,
  kIn,
  kNotIn,
  kStartsWith,
  kNotStartsWith,
  kPasses,
  kFails,
};

/// What a predicate tests: a field that no list or map encloses, or a transform of one. The field
/// is null wherever a struct above it is.
struct Term {
  int32_t field_id = 0;
  /// The field's own type.
  format::TypePtr type;
  /// One that applies to `type`.
  format::Transform transform;

  bool is_transformed() const { return transform.kind != format::Transform::Kind::kIdentity; }
  /// The type of the values that are compared.
  format::TypePtr result_type() const { return transform.ResultType(type); }
};

class LeafTest;
struct Expr;
using ExprPtr = std::shared_ptr<const Expr>;

/// A predicate bound to a schema, with negation pushed into its leaves. Shared as immutable, and so
/// thread-safe.
///
/// The logic is two-valued. Null and NaN fail kLt to kEq, kIn and kStartsWith. kNotEq, kNotIn,
/// kNotStartsWith and kNotNan are the exact complements of their opposites, so null passes them.
/// Null fails kPasses too, of which kFails is the complement. -0.0 equals 0.0.
struct Expr {
  Op op = Op::kTrue;
  /// Two or more, for kAnd and kOr.
  std::vector<ExprPtr> children;
  Term term;
  /// Of the transform's result type, and never null or NaN. One for a comparison or a prefix; two
  /// or more, sorted and distinct, for a set.
  std::vector<format::Literal> values;
  /// For kPasses and kFails alone, whose term has no transform.
  std::shared_ptr<const LeafTest> test;

  bool is_constant() const { return op == Op::kTrue || op == Op::kFalse; }
  bool is_junction() const { return op == Op::kAnd || op == Op::kOr; }
};

/// Whether this is kLt, kLtEq, kGt or kGtEq.
inline bool IsOrdering(Op op) { return op >= Op::kLt && op <= Op::kGtEq; }
/// Whether this is kNotNull, kNotNan, kNotEq, kNotIn, kNotStartsWith or kFails.
bool IsNegative(Op op);
/// The operator that passes exactly the other values, null and NaN aside.
Op Opposite(Op op);
/// The operator for the same comparison with its sides swapped.
Op Mirrored(Op op);

// The makers fold constants, flatten nested kAnd and kOr, and tidy sets.
ExprPtr True();
ExprPtr False();
inline ExprPtr Always(bool outcome) { return outcome ? True() : False(); }
/// `op` is kAnd or kOr.
ExprPtr Junction(Op op, std::vector<ExprPtr> children);
inline ExprPtr And(std::vector<ExprPtr> parts) { return Junction(Op::kAnd, std::move(parts)); }
inline ExprPtr Or(std::vector<ExprPtr> parts) { return Junction(Op::kOr, std::move(parts)); }
/// A null or NaN among `values` matches nothing, and -0.0 becomes 0.0.
ExprPtr Predicate(Op op, Term term, std::vector<format::Literal> values = {});
/// `op` is kPasses or kFails.
ExprPtr Passing(Op op, Term term, std::shared_ptr<const LeafTest> test);
/// The exact complement.
ExprPtr Not(const ExprPtr& expr);

/// The fields that `expr` tests, sorted and distinct.
std::vector<int32_t> FieldIds(const Expr& expr);

/// Whether a predicate on one field holds where that has this value, before any transform.
bool Holds(const Expr& expr, const format::Literal& value);

/// Whether one leaf holds where its term has this value, after the transform.
bool HoldsForResult(const Expr& leaf, const format::Literal& result);

/// For people to read.
std::string ToString(const Expr& expr, const format::Schema& schema);

}  // namespace calve::expr
