#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/status.h"
#include "expr/expr.h"
#include "expr/leaf_test.h"
#include "expr/node.h"

namespace calve::expr {

struct ParseOptions {
  /// The zone of times that name none: an IANA name or an offset.
  std::string timezone = "UTC";
  /// What `now()` and `current_date` go by, in microseconds since 1970.
  int64_t now_micros = 0;
  /// A `calve::ValueTest` is refused without it.
  SingleValue single_value;
};

/// SQL filter text, as a kText node, which holds any failure.
NodePtr Parse(std::string_view text);

/// The result keeps the rows that SQL's WHERE would.
Result<ExprPtr> Bind(const Node& filter, const format::Schema& schema, const ParseOptions& options);

/// The field that a name such as `a.b` or `"a.b"` means. An exact name wins; otherwise letter case
/// is ignored where that is unambiguous. A failure suggests the nearest name.
Result<const format::Field*> ResolveColumn(std::string_view name, const format::Schema& schema);

/// ISO 8601, or milliseconds since 1970, as microseconds since 1970.
Result<int64_t> ParseInstant(std::string_view text, const ParseOptions& options = {});

}  // namespace calve::expr
