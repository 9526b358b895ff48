#pragma once

#include "scan/state.h"

namespace calve::scan {

/// What the tasks of a scan with these options share.
Result<task::ScanContextPtr> MakeContext(const TableState& table,
                                         const plan::SnapshotChoice& choice,
                                         const ScanOptions& options);

}  // namespace calve::scan
