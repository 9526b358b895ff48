#pragma once

#include <array>
#include <string_view>

#include "base/json.h"
#include "base/json_writer.h"
#include "expr/expr.h"

namespace calve::expr {

/// How JSON spells each operator, in the order of Op.
inline constexpr std::array<std::string_view, static_cast<size_t>(Op::kFails) + 1> kJsonOpNames = {
    "true",        "false",           "and",    "or",    "is-null", "not-null", "is-nan", "not-nan",
    "lt",          "lt-eq",           "gt",     "gt-eq", "eq",      "not-eq",   "in",     "not-in",
    "starts-with", "not-starts-with", "passes", "fails"};

/// Writes one JSON value in the `term` grammar, which Java reads. JSON has no infinity, so a test
/// against one is written as the same test against the greatest finite value. A field that its name
/// would not single out in `schema` is written by id. A kPasses or kFails, which Java lacks and
/// refuses, has filter text of a column `x`.
void WriteExpr(const Expr& expr, const format::Schema& schema, JsonWriter& out);

/// Reads the `term` grammar or that of the expression spec, and binds it. Names must match exactly.
Result<ExprPtr> ParseExpr(const Json& json, const format::Schema& schema);

}  // namespace calve::expr
