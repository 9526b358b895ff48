#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "avro/schema.h"
#include "read/columns/arrays.h"
#include "read/columns/column_plan.h"

namespace calve::read {

/// An Avro type, with no union around it, as a column. Each `handle` is the place in the parent.
FileColumn ToFileColumn(const avro::Node& node);

/// Gathers records, row by row, into one array for each wanted column. The schema and the plans
/// must outlive it. Not thread-safe.
class AvroRowDecoder {
 public:
  static Result<std::unique_ptr<AvroRowDecoder>> Make(const avro::Node& record,
                                                      const std::vector<ColumnPlan>& columns);
  virtual ~AvroRowDecoder() = default;

  /// Damage fails the cursor.
  virtual void Decode(avro::Cursor& cursor) = 0;
  /// About how large the gathered arrays are.
  virtual int64_t bytes() const = 0;
  /// Hands over the `rows` gathered so far, and starts afresh.
  virtual Result<std::vector<ArrayPtr>> Finish(int64_t rows) = 0;
};

}  // namespace calve::read
