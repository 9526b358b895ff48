#pragma once

#include <optional>
#include <string_view>

#include "format/literal.h"
#include "format/type.h"

namespace calve::expr {

/// Outer limits of a column's values. Null where unknown.
struct Limits {
  format::Literal lower;
  format::Literal upper;
};

/// The bounds recorded for a file's column or a manifest's partitions, as far as they can be relied
/// on. Times that may be in another unit than their type's are dropped, and an upper bound that may
/// have been cut down to the millisecond takes in the rest of it.
Limits RecordedLimits(const format::Type& type, std::optional<std::string_view> lower,
                      std::optional<std::string_view> upper);

}  // namespace calve::expr
