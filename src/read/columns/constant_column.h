#pragma once

#include <cstdint>

#include "format/type.h"
#include "read/columns/arrays.h"

namespace calve::read {

/// One value, repeated: built once, and sliced for each batch. Not thread-safe.
class ConstantColumn {
 public:
  ConstantColumn(format::TypePtr type, format::Literal value)
      : type_(std::move(type)), value_(std::move(value)) {}

  /// Of the type's `StorageType`.
  Result<ArrayPtr> Get(int64_t length);

 private:
  format::TypePtr type_;
  format::Literal value_;
  ArrayPtr longest_;
};

}  // namespace calve::read
