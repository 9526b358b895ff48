#pragma once

#include "scan/state.h"

namespace calve::scan {

/// What the tasks of a scan with these options share.
Result<task::ScanContextPtr> MakeContext(const TableState& table,
                                         const plan::SnapshotChoice& choice,
                                         const ScanOptions& options);

/// The options' filter, with `now()` as of this call.
Result<expr::ExprPtr> BindFilter(const ScanOptions& options, const format::Schema& schema);

}  // namespace calve::scan
