#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "avro/schema.h"
#include "format/type.h"

namespace calve::avro {

/// Reads the values of one Avro primitive as one Iceberg primitive, promoting them if need be. It
/// points into the Avro schema. A value that the Iceberg type cannot hold fails the cursor.
class ValueReader {
 public:
  /// Nothing where `type` cannot be read from `node`.
  static std::optional<ValueReader> Make(const Node& node, const format::Type& type);

  // Each is for the types that a `Literal` holds in that way.
  int64_t Integer(Cursor& cursor) const {
    const int64_t stored = is_narrow_ ? cursor.Int() : cursor.Long();
    return multiplier_ == 1 && divisor_ == 1 ? stored : Rescale(stored, cursor);
  }
  double Real(Cursor& cursor) const {
    return node_->kind == Kind::kFloat ? cursor.Float() : cursor.Double();
  }
  format::Int128 Decimal(Cursor& cursor) const;
  /// The result may point into `scratch`.
  std::string_view Bytes(Cursor& cursor, std::string& scratch) const;

  format::Literal ReadLiteral(Cursor& cursor) const;

 private:
  ValueReader(const Node& node, const format::Type& type);
  int64_t Rescale(int64_t stored, Cursor& cursor) const;
  std::string_view Stored(Cursor& cursor) const;

  const Node* node_;
  format::TypeId type_;
  int32_t length_;
  bool is_narrow_;
  int64_t multiplier_ = 1;
  int64_t divisor_ = 1;
};

}  // namespace calve::avro
