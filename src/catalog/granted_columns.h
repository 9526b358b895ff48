#pragma once

#include <vector>

#include "format/table_metadata.h"

namespace calve::catalog {

/// `table` with only those fields, in each of its schemas, that the `granted` ones have. The first
/// of those stands for the current schema, by name alone, as its ids may be other than the table's.
Result<format::TableMetadataPtr> WithGrantedColumns(format::TableMetadata table,
                                                    const std::vector<format::SchemaPtr>& granted);

}  // namespace calve::catalog
