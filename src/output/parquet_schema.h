#pragma once

#include <arrow/type_fwd.h>
#include <parquet/properties.h>
#include <parquet/schema.h>

#include <memory>

#include "base/status.h"

namespace calve::output {

/// Arrow's conversion, plus the logical types of variant and geo fields that have a field id.
/// Without those, other engines would read them as a struct and as bytes. May throw. Thread-safe.
Result<std::shared_ptr<parquet::schema::GroupNode>> ParquetSchema(
    const arrow::Schema& schema, const parquet::WriterProperties& properties);

}  // namespace calve::output
