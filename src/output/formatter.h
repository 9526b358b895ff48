#pragma once

#include <arrow/array/data.h>
#include <arrow/type_fwd.h>
#include <arrow/util/bit_util.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "output/text_buffer.h"

namespace calve::output {

class Cell;
class VariantJson;

/// What a type's text is like, which is all that a text format needs to know of the type.
enum class Shape : uint8_t {
  kNull,
  /// Bare in JSON.
  kBoolean,
  kInteger,
  /// Bare in JSON where finite.
  kReal,
  /// Strings in JSON, but ones that never need escaping.
  kDecimal,
  kToken,
  /// The same, but it may be empty, or long.
  kHex,
  /// Any bytes: see `Cell::bytes`.
  kText,
  /// JSON text.
  kNested,
  /// The value is in another array: dictionaries, unions and runs.
  kIndirect,
};

/// How the values of one type become text; chosen once a column. Not thread-safe.
struct Formatter {
  Shape shape = Shape::kNull;
  Status (*append)(const Cell&, TextBuffer&) = nullptr;
  /// For strings and binary values.
  std::string_view (*bytes)(const Cell&) = nullptr;
  /// For `kIndirect`.
  Cell (*follow)(const Cell&) = nullptr;
  /// A decimal's scale, or the digits of a time's fraction.
  int digits = 0;
  /// A timestamp has a zone.
  bool is_utc = false;
  /// The field's name as a JSON string, and a colon.
  std::string json_key;
  std::vector<Formatter> children;
  std::shared_ptr<VariantJson> variant;
};

/// One for each column. Refuses, by name, a type that has no text.
Result<std::vector<Formatter>> MakeFormatters(const arrow::Schema& schema);

/// One value of an array. A view: the formatter and the array must outlive it.
class Cell {
 public:
  /// The cell that holds the value at `row`, which is never `kIndirect`.
  static Cell At(const Formatter& formatter, const arrow::ArraySpan& array, int64_t row) {
    Cell cell(formatter, array, row);
    if (formatter.shape == Shape::kIndirect && !cell.is_null()) cell = formatter.follow(cell);
    return cell;
  }

  const Formatter& formatter() const { return *formatter_; }
  const arrow::ArraySpan& array() const { return *array_; }
  Shape shape() const { return formatter_->shape; }
  /// The row with the array's offset added: an index into its buffers, or into a struct's children.
  int64_t position() const { return position_; }
  Cell Child(size_t child, int64_t row) const {
    return At(formatter_->children[child], array_->child_data[child], row);
  }

  bool is_null() const {
    const uint8_t* validity = array_->buffers[0].data;
    return shape() == Shape::kNull ||
           (validity != nullptr && !arrow::bit_util::GetBit(validity, position_));
  }
  /// A string as it is stored, with no copy.
  std::string_view bytes() const { return formatter_->bytes(*this); }
  /// The text of a value that is not null, neither quoted nor escaped.
  Status AppendText(TextBuffer& out) const { return formatter_->append(*this, out); }
  Status AppendJson(TextBuffer& out) const;

 private:
  Cell(const Formatter& formatter, const arrow::ArraySpan& array, int64_t row)
      : formatter_(&formatter), array_(&array), position_(array.offset + row) {}

  const Formatter* formatter_;
  const arrow::ArraySpan* array_;
  int64_t position_;
};

}  // namespace calve::output
