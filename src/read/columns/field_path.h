#pragma once

#include <cstdint>

#include "format/schema.h"

namespace calve::read {

/// A field that only structs enclose, as a column that can be read by itself and then flattened.
/// A plain value.
struct FieldPath {
  /// Fails where the schema lacks the field, or a list or a map encloses it.
  static Result<FieldPath> Find(const format::Schema& schema, int32_t field_id);

  const format::Field& field() const;

  /// The top-level column, cut down so that first children lead to the field.
  format::Field column;
  int depth = 0;
};

}  // namespace calve::read
