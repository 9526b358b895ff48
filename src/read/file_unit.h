#pragma once

#include <memory>
#include <optional>

#include "read/contrast.h"
#include "read/deletes/delete_loader.h"
#include "read/file_plan.h"
#include "read/narrowing.h"

namespace calve::read {

/// What the files of one execution are read with. Immutable and thread-safe.
struct ReadSettings {
  stream::Execution execution;
  BatchLimits limits;
  /// Null for reading delete files, which have no deletes themselves.
  std::unique_ptr<DeleteLoader> deletes;
  std::shared_ptr<Narrowing> narrowing = std::make_shared<Narrowing>();
};

/// The unit that opens a task's file, loads its deletes meanwhile, and yields its row groups.
stream::UnitPtr MakeFileUnit(std::shared_ptr<const ReadSettings> settings, task::ScanTask task,
                             std::shared_ptr<const OutputColumns> output,
                             std::optional<Contrast> contrast = std::nullopt);

/// Batches of at most this many rows, and small enough for the execution's memory limit.
BatchLimits LimitsFor(const stream::Execution& execution, int64_t batch_rows);

/// These columns, in their storage types.
std::shared_ptr<OutputColumns> StorageColumns(std::vector<format::Field> columns);

OpenDeleteFile DeleteFileOpener(stream::Execution execution);

}  // namespace calve::read
