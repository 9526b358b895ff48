#pragma once

#include <ankerl/unordered_dense.h>
#include <arrow/type.h>
#include <arrow/util/bit_util.h>

#include <cmath>
#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "read/columns/arrays.h"

namespace calve::read {

inline constexpr uint64_t kNullKeyHash = 0x5851F42D4C957F2D;

inline uint64_t MixHash(uint64_t hash, uint64_t value) {
  __extension__ using Wide = unsigned __int128;
  const Wide product = Wide{hash ^ value} * 0x9E3779B97F4A7C15;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

/// One part of a key, as bytes that are equal exactly when the values are. A view of its array.
class KeyPart {
 public:
  explicit KeyPart(const arrow::ArrayData& array)
      : array_(array),
        type_(array.type->id()),
        validity_(array.MayHaveNulls() ? array.buffers[0]->data() : nullptr),
        width_(std::max(array.type->byte_width(), 0)) {}

  bool IsNull(int64_t row) const {
    return type_ == arrow::Type::NA ||
           (validity_ && !arrow::bit_util::GetBit(validity_, array_.offset + row));
  }

  std::string_view At(int64_t row) const {
    if (type_ == arrow::Type::STRING || type_ == arrow::Type::BINARY) {
      const int32_t* offsets = array_.GetValues<int32_t>(1) + row;
      return {array_.GetValues<char>(2, offsets[0]), static_cast<size_t>(offsets[1] - offsets[0])};
    }
    if (type_ == arrow::Type::BOOL) {
      return arrow::bit_util::GetBit(array_.buffers[1]->data(), array_.offset + row) ? "t" : "f";
    }
    if ((type_ == arrow::Type::FLOAT && std::isnan(array_.GetValues<float>(1)[row])) ||
        (type_ == arrow::Type::DOUBLE && std::isnan(array_.GetValues<double>(1)[row]))) {
      return "NaN";
    }
    if (width_ == 0) return "";
    return {array_.GetValues<char>(1, (array_.offset + row) * width_), static_cast<size_t>(width_)};
  }

  void MixInto(std::span<uint64_t> hashes) const {
    const bool is_integer = type_ != arrow::Type::FLOAT && type_ != arrow::Type::DOUBLE &&
                            type_ != arrow::Type::FIXED_SIZE_BINARY;
    if (is_integer && width_ == 4) {
      Mix(hashes, [values = array_.GetValues<uint32_t>(1)](int64_t row) { return values[row]; });
    } else if (is_integer && width_ == 8) {
      Mix(hashes, [values = array_.GetValues<uint64_t>(1)](int64_t row) { return values[row]; });
    } else {
      Mix(hashes,
          [&](int64_t row) { return ankerl::unordered_dense::hash<std::string_view>()(At(row)); });
    }
  }

 private:
  template <typename HashOf>
  void Mix(std::span<uint64_t> hashes, const HashOf& hash_of) const {
    const bool has_nulls = validity_ || type_ == arrow::Type::NA;
    for (int64_t row = 0; row < std::ssize(hashes); ++row) {
      hashes[row] = MixHash(hashes[row], has_nulls && IsNull(row) ? kNullKeyHash : hash_of(row));
    }
  }

  const arrow::ArrayData& array_;
  const arrow::Type::type type_;
  const uint8_t* const validity_;
  const int64_t width_;
};

/// Hashes a column at a time. A row's key is spelled out only when it is asked for. The arrays must
/// outlive it. Not thread-safe.
class KeyRows {
 public:
  explicit KeyRows(std::span<const ArrayPtr> keys)
      : hashes_(keys.front()->length, kNullKeyHash + 1) {
    for (const ArrayPtr& array : keys) parts_.emplace_back(*array).MixInto(hashes_);
  }

  const std::vector<uint64_t>& hashes() const { return hashes_; }

  /// Valid until the next call.
  std::string_view At(int64_t row) {
    size_t size = 0;
    for (const KeyPart& part : parts_) {
      const bool is_null = part.IsNull(row);
      const std::string_view value = is_null ? std::string_view("") : part.At(row);
      const uint32_t length = is_null ? UINT32_MAX : static_cast<uint32_t>(value.size());
      const size_t end = size + sizeof(length) + value.size();
      if (end > bytes_.size()) bytes_.resize(end);
      std::memcpy(bytes_.data() + size, &length, sizeof(length));
      value.copy(bytes_.data() + size + sizeof(length), value.size());
      size = end;
    }
    return {bytes_.data(), size};
  }

 private:
  std::vector<KeyPart> parts_;
  std::vector<uint64_t> hashes_;
  std::string bytes_;
};

}  // namespace calve::read
