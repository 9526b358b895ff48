#pragma once

#include <functional>

#include "calve/follow.h"
#include "cli/command.h"

namespace calve::cli {

/// Runs `calve changes` with a checkpoint, or with an interval, which a first SIGTERM or SIGINT
/// then ends. The table is opened only once the output is.
Status RunFollower(Supervisor& supervisor, const std::function<arrow::Result<Table>()>& open_table,
                   const FollowOptions& options, const OutputArguments& output,
                   const ExecutionArguments& execution);

}  // namespace calve::cli
