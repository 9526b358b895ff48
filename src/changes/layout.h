#pragma once

#include <arrow/type.h>

#include <cstdint>

#include "format/type.h"
#include "read/columns/arrow_types.h"

namespace calve::changes {

/// How a type's values lie in an array, and so in a record.
struct Layout {
  enum class Kind : uint8_t {
    kNothing,
    kBit,
    kFour,
    kEight,
    kFloat,
    kDouble,
    kDecimal,
    /// `width` bytes.
    kFixed,
    kBytes,
    /// A struct of two binary fields.
    kVariant,
    kStruct,
    kList,
    kMap,
  };

  static Layout Of(const format::Type& type) {
    using enum format::TypeId;
    switch (type.id) {
      case kUnknown:
        return {Kind::kNothing};
      case kBoolean:
        return {Kind::kBit, 1};
      case kFloat:
        return {Kind::kFloat, 4};
      case kDouble:
        return {Kind::kDouble, 8};
      case kDecimal:
        return {Kind::kDecimal, 16};
      case kVariant:
        return {Kind::kVariant};
      case kStruct:
        return {Kind::kStruct};
      case kList:
        return {Kind::kList};
      case kMap:
        return {Kind::kMap};
      default:
        break;
    }
    const int width = read::StorageType(type)->byte_width();
    if (width < 0) return {Kind::kBytes};
    return {width == 4 ? Kind::kFour : width == 8 ? Kind::kEight : Kind::kFixed, width};
  }

  Kind kind = Kind::kNothing;
  int width = 0;
};

}  // namespace calve::changes
