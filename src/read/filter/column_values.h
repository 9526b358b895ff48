#pragma once

#include <arrow/array/data.h>

#include <stdexcept>
#include <string_view>

#include "base/bytes.h"
#include "format/type.h"

// Views of an array's values, indexed from its offset. The array must outlive them.
namespace calve::read {

template <typename Number>
class NumberValues {
 public:
  explicit NumberValues(const arrow::ArrayData& column)
      : bytes_(column.GetValues<char>(1, column.offset * static_cast<int64_t>(sizeof(Number)))) {}

  // Copied, because Arrow does not promise a decimal the alignment of a 128-bit integer.
  Number operator[](size_t row) const { return LoadAs<Number>(bytes_ + row * sizeof(Number)); }

 private:
  const char* bytes_;
};

/// Of utf8, binary or fixed-size binary.
class ByteValues {
 public:
  ByteValues(const arrow::ArrayData& column, const format::Type& type) {
    if (type.id == format::TypeId::kFixed || type.id == format::TypeId::kUuid) {
      width_ = static_cast<size_t>(type.length);
      bytes_ = column.GetValues<char>(1, column.offset * type.length);
    } else {
      offsets_ = column.GetValues<int32_t>(1);
      bytes_ = column.GetValues<char>(2, 0);
    }
  }

  std::string_view operator[](size_t row) const {
    if (offsets_ == nullptr) return {bytes_ + row * width_, width_};
    return {bytes_ + offsets_[row], static_cast<size_t>(offsets_[row + 1] - offsets_[row])};
  }

 private:
  const char* bytes_ = nullptr;
  const int32_t* offsets_ = nullptr;
  size_t width_ = 0;
};

/// Calls `visit` with the view that suits `type`, a primitive other than boolean and unknown.
template <typename Visit>
auto VisitValues(const arrow::ArrayData& column, const format::Type& type, const Visit& visit) {
  using format::TypeId;
  switch (type.id) {
    case TypeId::kInt:
    case TypeId::kDate:
      return visit(NumberValues<int32_t>(column));
    case TypeId::kLong:
    case TypeId::kTime:
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
    case TypeId::kTimestampNs:
    case TypeId::kTimestampTzNs:
      return visit(NumberValues<int64_t>(column));
    case TypeId::kFloat:
      return visit(NumberValues<float>(column));
    case TypeId::kDouble:
      return visit(NumberValues<double>(column));
    case TypeId::kDecimal:
      return visit(NumberValues<format::Int128>(column));
    case TypeId::kString:
    case TypeId::kUuid:
    case TypeId::kFixed:
    case TypeId::kBinary:
    case TypeId::kGeometry:
    case TypeId::kGeography:
      return visit(ByteValues(column, type));
    default:
      throw std::logic_error("cannot compare values of type " + type.ToString());
  }
}

}  // namespace calve::read
