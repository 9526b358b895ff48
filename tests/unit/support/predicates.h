#pragma once

#include <cstdint>
#include <functional>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "expr/parse.h"

namespace calve::test {

/// One column of each kind: b, i, l, f, d, dec, date, time, ts, tz, ns, s, uuid, fix, bin, with ids
/// from 1; then `nothing`, a struct `p`, a list, a map, and some with awkward names.
const format::Schema& EveryType();

/// The term for a column of `EveryType`.
expr::Term TermOf(std::string_view column, std::string_view transform = "identity");

/// A value of that column, in the form that `LiteralFromText` reads, or `null`.
format::Literal ValueOf(std::string_view column, std::string_view text);

inline Result<expr::ExprPtr> ParseFilter(std::string_view text, const format::Schema& schema,
                                         const expr::ParseOptions& options = {}) {
  return expr::Bind(*expr::Parse(text), schema, options);
}

/// Filter text bound to `EveryType`, and a predicate as text again.
expr::ExprPtr Filter(std::string_view text);
std::string Text(const expr::ExprPtr& predicate);

/// The plain meaning of a predicate for one row.
bool Matches(const expr::Expr& predicate, const std::function<format::Literal(int32_t)>& value_of);
/// Where every field has the same value.
bool Matches(const expr::Expr& predicate, const format::Literal& value);

/// Seeded values and predicates. The values crowd around the edges of types and partitions, so that
/// ties are common.
class RandomPredicates {
 public:
  explicit RandomPredicates(uint64_t seed) : random_(seed) {}

  size_t Below(size_t count) { return random_() % count; }
  /// Any primitive column.
  const format::Field& Column();
  /// May be null or NaN.
  format::Literal Value(const format::Type& type);
  /// One that applies to the type, and is not void.
  format::Transform Transform(const format::Type& type);
  expr::ExprPtr Predicate(const std::vector<const format::Field*>& columns, int depth = 2);

 private:
  int64_t Near(const std::vector<int64_t>& centres);
  std::string Letters(const std::vector<std::string_view>& alphabet, size_t count);
  expr::ExprPtr Leaf(const format::Field& column);

  std::mt19937_64 random_;
};

}  // namespace calve::test
