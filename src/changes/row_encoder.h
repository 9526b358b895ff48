#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "changes/layout.h"
#include "changes/record.h"
#include "changes/row_shape.h"

namespace calve::changes {

/// Spells the rows of one batch as records. Null equals null and NaN equals NaN, but -0.0 is not
/// 0.0; the order of a map's entries and the encoding of a variant do not count.
///
/// Not thread-safe. The shape and the columns must outlive it.
class RowEncoder {
 public:
  /// `columns` begin with the shape's `compared`.
  RowEncoder(const RowShape& shape, std::span<const read::ArrayPtr> columns);

  /// `HashOf` the key that the row's record would have.
  uint64_t KeyHash(int64_t row);
  void Add(int64_t row, int64_t count);
  /// Those added since the last call, valid until the next `Add`. Fails if any row so far could not
  /// be spelled.
  Result<std::vector<Record*>> Take();

 private:
  struct Column {
    Column(const format::Type& type, const arrow::ArrayData& array);

    // `at` is an index into the buffers: a row plus `offset`.
    bool IsNull(int64_t at) const;
    template <typename Value>
    Value ValueAt(int64_t at) const;
    std::string_view BytesAt(int64_t at) const;

    Layout layout;
    int64_t offset;
    const uint8_t* validity;
    /// Values, or offsets into `bytes` or the children.
    const char* values = nullptr;
    const char* bytes = nullptr;
    /// For a map, what its entries add to the rows of its keys and values.
    int64_t child_offset = 0;
    std::vector<Column> children;
  };

  enum class Form : uint8_t { kIdentity, kValues };

  void PutKey(int64_t row, Scratch& out);
  void PutValue(const Column& column, int64_t row, Form form, Scratch& out);
  void PutNested(const Column& column, int64_t at, Form form, Scratch& out);

  const RowShape& shape_;
  std::vector<Column> columns_;
  /// Whether an identity is too little to give the row back as it was.
  bool needs_values_ = false;
  Scratch records_;
  Scratch key_;
  Status failure_;
};

}  // namespace calve::changes
