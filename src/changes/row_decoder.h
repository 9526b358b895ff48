#pragma once

#include <cstdint>
#include <vector>

#include "changes/layout.h"
#include "changes/record.h"
#include "changes/row_shape.h"

namespace calve::changes {

/// Gathers records into batches of the output. Not thread-safe. The shape must outlive it.
class RowDecoder {
 public:
  explicit RowDecoder(const RowShape& shape);

  /// One copy of the record's row.
  void Add(const Record& record, ChangeType type);

  int64_t rows() const { return std::ssize(types_); }
  /// About what those take.
  int64_t bytes() const { return bytes_; }
  /// Leaves this empty.
  Result<BatchPtr> Finish();

 private:
  class Column {
   public:
    Column(const format::Type& type, bool required);

    /// Moves `at` past one value.
    void Read(const char*& at);
    Result<read::ArrayPtr> Finish();

   private:
    /// A null, or zero, or what is empty.
    void AddBlank(bool is_valid);

    Layout layout_;
    read::ArrowTypePtr type_;
    bool required_;
    std::vector<uint8_t> valid_;
    Scratch values_;
    std::vector<int32_t> offsets_ = {0};
    std::vector<Column> children_;
  };

  const RowShape& shape_;
  std::vector<Column> columns_;
  std::vector<ChangeType> types_;
  int64_t bytes_ = 0;
};

}  // namespace calve::changes
