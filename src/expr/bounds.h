#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "expr/expr.h"
#include "format/content_file.h"
#include "format/literal.h"
#include "format/type.h"

namespace calve::expr {

/// A writer that let NaN into one limit compared with it, which spoils the other too.
inline bool AreUsableLimits(const format::Literal& lower, const format::Literal& upper) {
  return !lower.is_null() && !upper.is_null() && !lower.is_nan() && !upper.is_nan() &&
         lower.Compare(upper) <= 0;
}

/// What is known of one field over some rows: a manifest's, a file's, a row group's or a page's.
/// The default knows nothing.
struct Bounds {
  bool may_have_null = true;
  bool may_have_nan = true;
  /// Whether any value may be neither null nor NaN.
  bool may_have_value = true;
  /// Outer limits of those values, which need not occur; null where unknown. Limits that are NaN or
  /// crossed are ignored.
  format::Literal lower;
  format::Literal upper;
  /// Whether the limits of a uuid are known to be in unsigned order, as Parquet's are. Java orders
  /// by signed halves, so other limits count only as far as both orders agree.
  bool unsigned_uuids = false;
  /// A variant's limits by path, as views of what a manifest records. Empty where unknown.
  std::string_view variant_lower;
  std::string_view variant_upper;

  /// Every row has this value, which may be null or NaN.
  static Bounds Exactly(const format::Literal& value);
  /// Takes in more rows.
  void Widen(const Bounds& other);
};

/// The bounds of the term's field, before its transform.
using BoundsOf = std::function<Bounds(const Term&)>;

/// What is left to test on each row, given the bounds: kFalse where no row can match, kTrue where
/// every row must. Returns `expr` itself where the bounds prove nothing. A set of which few
/// members lie within the bounds is cut down to those.
ExprPtr Simplify(const ExprPtr& expr, const BoundsOf& bounds_of);

/// Outer limits of a column's values. Null where unknown.
struct Limits {
  format::Literal lower;
  format::Literal upper;
};

/// The bounds that a manifest records for a column of a file, as far as they can be relied on.
/// Times that may be in another unit than their type's are dropped, and an upper bound that may
/// have been cut down to the millisecond takes in the rest of it.
Limits RecordedLimits(const format::Type& type, std::optional<std::string_view> lower,
                      std::optional<std::string_view> upper);

/// The bounds that a manifest records for one column of a file.
Bounds FileBounds(const format::ContentFile& file, int32_t field_id, const format::Type& type);

}  // namespace calve::expr
