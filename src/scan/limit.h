#pragma once

#include <memory>

#include "stream/execution.h"
#include "task/task_source.h"

namespace calve::scan {

/// The tasks that hold the first rows of `source`, up to the limit of their `context`, with the
/// last cut short by a test of `_pos`. However they are shared out, together they give those rows.
///
/// Only the files can tell which rows those are, so the first `Next` reads them.
std::unique_ptr<task::TaskSource> CutAtLimit(stream::Execution execution,
                                             task::ScanContextPtr context,
                                             std::unique_ptr<task::TaskSource> source);

}  // namespace calve::scan
