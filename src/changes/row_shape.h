#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "format/schema.h"
#include "read/columns/arrays.h"

namespace calve::changes {

using BatchPtr = std::shared_ptr<arrow::RecordBatch>;

enum class ChangeType : uint8_t { kInsert, kDelete, kUpdateBefore, kUpdateAfter };

/// The columns that are compared, and those that are given. Immutable and thread-safe.
struct RowShape {
  /// No list or map may enclose a key.
  static Result<RowShape> Make(const format::Schema& schema, std::vector<int32_t> projection,
                               std::span<const int32_t> key_ids, const std::string& change_column);

  /// A batch of the output, from columns that begin with `compared` and a type for each row.
  BatchPtr Mark(std::span<const read::ArrayPtr> columns, std::span<const ChangeType> types) const;

  /// `given`, widened and followed by whatever it lacks of the key.
  std::vector<format::Field> compared;
  std::vector<format::Field> given;
  /// For each part of the key, its place in `compared` and then in each struct on the way down.
  std::vector<std::vector<size_t>> key;
  std::shared_ptr<arrow::Schema> output_schema;
};

}  // namespace calve::changes
