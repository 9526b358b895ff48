#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <vector>

#include "format/type.h"

namespace calve::read {

/// The Arrow type that values are decoded into: `ToArrowField`'s, less any extension type.
std::shared_ptr<arrow::DataType> StorageType(const format::Type& type);

/// The field as a scan gives it. A uuid is `arrow.uuid`; variant and geo types are their storage
/// with `ARROW:extension:name` in the field's metadata. The field id is in `PARQUET:field_id`.
std::shared_ptr<arrow::Field> ToArrowField(const format::Field& field);
std::shared_ptr<arrow::Schema> ToArrowSchema(const std::vector<format::Field>& fields);

}  // namespace calve::read
