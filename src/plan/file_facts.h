#pragma once

#include <functional>

#include "expr/bounds.h"
#include "format/content_file.h"
#include "format/schema.h"

// What a data file's entry in a manifest tells of the values in it. No I/O.
namespace calve::plan {

/// Whether this is `_spec_id`, or a field of `_partition`.
bool IsPartitionColumn(int32_t field_id);

/// What the files of `spec` have in such a column, given the bounds of the spec's field at a place.
expr::Bounds PartitionColumnBounds(const expr::Term& column, const format::PartitionSpec& spec,
                                   const std::function<expr::Bounds(size_t)>& bounds_at);

/// Of any primitive field: by the file's path, its partition, and the metrics that it has kept.
expr::Bounds KnownBounds(const format::ContentFile& file, const format::SpecsById& specs,
                         const expr::Term& field);

}  // namespace calve::plan
