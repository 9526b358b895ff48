#pragma once

#include "calve/options.h"
#include "inspect/rows.h"

namespace calve::inspect {

/// Opens `source`, and gives what the options' columns, filter and limit choose of it.
Result<TableReader> ReadSelected(Source source, const ScanOptions& options);

}  // namespace calve::inspect
