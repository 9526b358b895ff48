#pragma once

#include <arrow/type_fwd.h>
#include <parquet/properties.h>
#include <parquet/schema.h>

#include <memory>

#include "base/status.h"

namespace calve::output {

/// Arrow's conversion, plus the logical types of variant and geo fields that have a field id.
/// Without those, other engines would read them as a struct and as bytes. May throw.
Result<std::shared_ptr<parquet::schema::GroupNode>> ParquetSchema(
    const arrow::Schema& schema, const parquet::WriterProperties& properties,
    const parquet::ArrowWriterProperties& arrow_properties);

}  // namespace calve::output
