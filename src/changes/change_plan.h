#pragma once

#include <stop_token>

#include "changes/changed_files.h"
#include "stream/execution.h"

namespace calve::changes {

/// Finds the files that differ between two requests which differ only in their snapshots. Each
/// manifest is read once at the most, but for the rare append that deletes from before it reach.
/// Blocks.
Result<ChangedFiles> PlanChanges(const plan::PlanRequest& from, const plan::PlanRequest& to,
                                 const stream::Execution& execution, const std::stop_token& stop);

}  // namespace calve::changes
