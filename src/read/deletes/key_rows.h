#pragma once

#include <arrow/type.h>
#include <arrow/util/bit_util.h>

#include <span>
#include <string>
#include <vector>

#include "read/columns/arrays.h"
#include "read/deletes/key.h"

namespace calve::read {

/// One flattened array for each part of a key, all of one length. A struct's part is only whether
/// it is null.
using KeyArrays = std::span<const ArrayPtr>;

/// The keys of some rows. Null equals null, and NaN equals NaN. They are hashed a column at a time,
/// and one is spelled out only when it is asked for. The arrays must outlive it. Not thread-safe.
class KeyRows {
 public:
  explicit KeyRows(KeyArrays arrays);

  const std::vector<uint64_t>& hashes() const { return hashes_; }
  /// Whether any key may have bytes.
  bool has_bytes() const { return !fits_word_ || has_nulls_; }

  /// Valid until the next call.
  Key At(size_t row) { return {hashes_[row], has_bytes() ? BytesAt(row) : std::nullopt}; }

  /// The rows that are set in `keep`, or all if that is empty, by the low bits of their hashes.
  struct Groups {
    std::span<const uint32_t> operator[](size_t group) const {
      return std::span(rows).subspan(starts[group], starts[group + 1] - starts[group]);
    }

    std::vector<uint32_t> rows;
    std::vector<uint32_t> starts;
  };
  /// `count` is a power of two.
  Groups Group(size_t count, std::span<const uint8_t> keep) const;

 private:
  class Part {
   public:
    explicit Part(const arrow::ArrayData& array);

    bool may_be_null() const { return validity_ != nullptr || type_ == arrow::Type::NA; }
    bool IsNull(int64_t row) const {
      return type_ == arrow::Type::NA ||
             (validity_ != nullptr && !arrow::bit_util::GetBit(validity_, array_.offset + row));
    }
    bool is_text() const { return type_ == arrow::Type::STRING || type_ == arrow::Type::BINARY; }
    int64_t width() const { return width_; }
    /// Unset for null.
    std::optional<std::string_view> At(int64_t row) const;
    /// Sets each of `words` to `fold(word, value)`. A value of up to 8 bytes is given exactly, and
    /// a longer one or a text as its hash.
    template <typename Fold>
    void FoldInto(std::span<uint64_t> words, uint64_t for_null, const Fold& fold) const;

   private:
    const arrow::ArrayData& array_;
    arrow::Type::type type_;
    const uint8_t* validity_;
    int64_t width_;
  };

  bool HasNull(size_t row) const;
  std::optional<std::string_view> BytesAt(size_t row);

  std::vector<Part> parts_;
  /// Whether a key with no null is the same thing as its hash.
  bool fits_word_ = true;
  bool has_nulls_ = false;
  std::vector<uint64_t> hashes_;
  std::string bytes_;
};

}  // namespace calve::read
