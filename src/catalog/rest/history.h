#pragma once

#include <functional>

#include "format/table_metadata.h"

namespace calve::catalog {

/// `recent`, which may lack old snapshots, with a `with_history` that takes them from what
/// `load_whole` gives. That may be a later state of the table, whose own commits are left out.
format::TableMetadataPtr WithLazyHistory(
    const format::TableMetadataPtr& recent,
    std::function<Result<format::TableMetadataPtr>()> load_whole);

}  // namespace calve::catalog
