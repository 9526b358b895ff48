#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/status.h"
#include "calve/period.h"
#include "format/literal.h"

namespace calve::expr {

/// Converts between clock readings and instants, both in nanoseconds since 1970. A plain value;
/// the default is UTC.
class TimeZone {
 public:
  /// An IANA name, looked up in the system's database, or an offset such as `+05:30`.
  static Result<TimeZone> Make(std::string_view name);

  /// A reading that a change of clocks skips or repeats takes the offset from before the change.
  format::Int128 ToInstant(format::Int128 local) const;
  format::Int128 ToLocal(format::Int128 instant) const;
  /// It holds a copy of this zone.
  UtcOffset Offsets() const;

 private:
  format::Int128 OffsetNanos(format::Int128 time, bool is_local) const;

  /// Empty for a fixed offset.
  std::string name_;
  int32_t offset_seconds_ = 0;
};

}  // namespace calve::expr
