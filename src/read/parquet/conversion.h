#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/status.h"
#include "format/type.h"

namespace parquet {
class ColumnDescriptor;
}

namespace calve::read::parquet_format {

/// How a leaf's stored values become those of the table's type. A plain value.
struct Conversion {
  /// The width of a value that carries its own length.
  static constexpr int kVariable = 0;

  /// In bytes. A boolean counts as one.
  int stored_width = kVariable;
  int output_width = kVariable;
  /// Null where the bytes stay as they are. Returns false on a value that does not fit.
  bool (*convert)(const Conversion& self, const uint8_t* in, int64_t count, uint8_t* out) = nullptr;
  /// What a time is multiplied or divided by.
  int64_t factor = 1;

  /// Converts `count` values of a fixed stored width.
  Status Apply(const uint8_t* in, int64_t count, uint8_t* out) const;
  /// Converts one value of any stored width to `output_width` bytes.
  Status ApplyToOne(std::string_view value, uint8_t* out) const;

  /// A value as statistics store it; null where it is unusable.
  format::Literal ToLiteral(const format::Type& type, std::string_view stored) const;
  /// The only stored bytes that read as `value`; nothing where that is not so simple.
  std::optional<std::string> ToStored(const format::Type& type, const format::Literal& value) const;
};

/// Nothing where the leaf cannot be read as `type`.
std::optional<Conversion> FindConversion(const parquet::ColumnDescriptor& leaf,
                                         const format::Type& type);

/// The same for a decimal as Arrow's decimal32 or decimal64; nothing where neither holds it.
std::optional<Conversion> FindNarrowDecimal(const parquet::ColumnDescriptor& leaf,
                                            const format::Type& type);

/// The leaf's physical and logical type, for messages.
std::string DescribeType(const parquet::ColumnDescriptor& leaf);

}  // namespace calve::read::parquet_format
