#pragma once

#include <arrow/array/data.h>
#include <arrow/type.h>
#include <arrow/util/bit_util.h>

#include <cstdint>
#include <cstring>
#include <string_view>

namespace calve::output {

/// The commonest types, with none of the look-ups and calls that a `Cell` makes for each value.
/// A view: the array's buffers must outlive it.
class QuickColumn {
 public:
  enum class Kind : uint8_t { kOther, kInt32, kInt64, kDecimal, kDate, kString };

  explicit QuickColumn(const arrow::ArraySpan& array)
      : kind_(KindOf(*array.type)),
        offset_(array.offset),
        validity_(array.null_count == 0 ? nullptr : array.buffers[0].data),
        values_(array.buffers[1].data),
        characters_(array.buffers[2].data_as<char>()) {
    if (kind_ == Kind::kDecimal)
      scale_ = static_cast<const arrow::DecimalType&>(*array.type).scale();
  }

  /// A null is `kOther`.
  Kind KindAt(int64_t row) const {
    const bool is_null = validity_ != nullptr && !arrow::bit_util::GetBit(validity_, offset_ + row);
    return is_null ? Kind::kOther : kind_;
  }

  template <typename T>
  T Load(int64_t row) const {
    T value;
    std::memcpy(&value, values_ + (offset_ + row) * sizeof(T), sizeof(T));
    return value;
  }
  std::string_view String(int64_t row) const {
    const auto begin = Load<int32_t>(row);
    return {characters_ + begin, static_cast<size_t>(Load<int32_t>(row + 1) - begin)};
  }
  int scale() const { return scale_; }

 private:
  static Kind KindOf(const arrow::DataType& type) {
    switch (type.id()) {
        // clang-format off
      case arrow::Type::INT32: return Kind::kInt32;
      case arrow::Type::INT64: return Kind::kInt64;
      case arrow::Type::DECIMAL128: return Kind::kDecimal;
      case arrow::Type::DATE32: return Kind::kDate;
      case arrow::Type::STRING: return Kind::kString;
      default: return Kind::kOther;
        // clang-format on
    }
  }

  Kind kind_;
  int scale_ = 0;
  int64_t offset_;
  const uint8_t* validity_;
  const uint8_t* values_;
  const char* characters_;
};

}  // namespace calve::output
