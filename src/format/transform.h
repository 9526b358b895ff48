#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "format/type.h"

namespace calve::format {

/// A partition transform. A plain value.
struct Transform {
  enum class Kind : uint8_t {
    kIdentity,
    kBucket,
    kTruncate,
    kYear,
    kMonth,
    kDay,
    kHour,
    kVoid,
    kUnknown
  };

  Kind kind = Kind::kIdentity;
  /// The number of buckets, or the width to truncate to.
  int32_t parameter = 0;
  /// How an unknown transform was spelled.
  std::string spelling;

  /// Never fails: what is not understood is an unknown transform.
  static Transform Parse(std::string_view text);
  std::string ToString() const;

  /// Whether `Apply` is defined for values of this type. False for an unknown transform.
  bool AppliesTo(const Type& source) const;
  /// As in Java: day gives a date, and an unknown transform a string.
  TypePtr ResultType(const TypePtr& source) const;
  /// Needs `AppliesTo(source)`. Null gives null. Truncation never wraps around: it stops at the
  /// least 64-bit integer.
  Literal Apply(const Type& source, const Literal& value) const;

  bool operator==(const Transform& other) const = default;
};

/// The spec's 32-bit hash, which `bucket` reduces. `value` is not null, and `bucket` applies to it.
int32_t BucketHash(const Type& type, const Literal& value);

}  // namespace calve::format
