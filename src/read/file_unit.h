#pragma once

#include <memory>

#include "read/open_file.h"

namespace calve::read {

/// The unit that opens a task's file, loads its deletes meanwhile, and yields its row groups. With
/// no `selector` those give the live rows.
stream::UnitPtr MakeFileUnit(std::shared_ptr<ReadSettings> settings, task::ScanTask task,
                             std::shared_ptr<const OutputColumns> output,
                             std::shared_ptr<RowSelector> selector = nullptr);

/// Batches of at most this many rows, and small enough for the execution's memory limit.
BatchLimits LimitsFor(const stream::Execution& execution, int64_t batch_rows);

/// `on_open` may be null.
OpenDeleteFile DeleteFileOpener(stream::Execution execution, OnOpen on_open);

}  // namespace calve::read
