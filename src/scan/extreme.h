#pragma once

#include <arrow/type_fwd.h>

#include <utility>

#include "expr/bounds.h"

namespace calve::scan {

/// The least or the greatest of a field's values so far. NaN is the greatest number. A plain value.
class Extreme {
 public:
  Extreme(expr::Term term, bool is_max) : term_(std::move(term)), is_max_(is_max) {}

  /// Null while there is none.
  const format::Literal& value() const { return value_; }
  void Add(const arrow::Array& values);

  /// The test that a row must pass to change it.
  expr::ExprPtr Improvement() const;
  /// The best that rows with these bounds can bring. Null where they do not tell.
  format::Literal Promise(const expr::Bounds& bounds) const;
  /// For two values that are not null.
  bool IsBetter(const format::Literal& a, const format::Literal& b) const;

 private:
  expr::Term term_;
  bool is_max_;
  format::Literal value_;
};

}  // namespace calve::scan
