#pragma once

#include <atomic>
#include <memory>

#include "calve/options.h"
#include "calve/reader.h"
#include "stream/execution.h"
#include "task/task_source.h"

namespace calve::scan {

Status CheckReadOptions(const ReadOptions& options);

/// Runs tasks: the one path that every kind of scan ends in.
///
/// `context` gives the output's schema and the limit. A task may bring another context, and the
/// reader fails if that one has other columns. The execution's store applies the relocations.
/// `has_miscount` gets the flag of `read::TaskUnits`.
Result<std::shared_ptr<Reader>> ReadTasks(
    stream::Execution execution, task::ScanContextPtr context,
    std::unique_ptr<task::TaskSource> source, const ReadOptions& options,
    std::shared_ptr<const std::atomic<bool>>* has_miscount = nullptr);

/// The tasks that hold the first rows of `source`, up to the limit of their `context`, with the
/// last cut short by a test of `_pos`. However they are shared out, together they give those rows.
///
/// Only the files can tell which rows those are, so the first `Next` reads them.
std::unique_ptr<task::TaskSource> CutAtLimit(stream::Execution execution,
                                             task::ScanContextPtr context,
                                             std::unique_ptr<task::TaskSource> source);

}  // namespace calve::scan
