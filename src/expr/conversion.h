#pragma once

#include <cstdint>
#include <span>

#include "expr/constant.h"
#include "expr/expr.h"

namespace calve::expr {

/// Where a constant lies among the values of a type.
struct Converted {
  enum class Place : uint8_t {
    kExactly,
    /// Between `value` and the next value of the type.
    kJustAbove,
    kJustBelow,
    /// These have no `value`.
    kAboveAll,
    kBelowAll,
  };

  format::Literal value;
  Place place = Place::kExactly;
};

/// Loses nothing, except that a number is rounded to the nearest float or double. `constant` is not
/// null. Fails where the two cannot be compared.
Result<Converted> Convert(const Constant& constant, const format::Type& type, const TimeZone& zone);

/// `term op constant`, for kLt to kEq.
ExprPtr Comparison(Op op, const Term& term, const Converted& constant);

/// `term` equals one of the constants.
ExprPtr Membership(const Term& term, std::span<const Converted> constants);

}  // namespace calve::expr
