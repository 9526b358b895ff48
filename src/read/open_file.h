#pragma once

#include <memory>
#include <optional>

#include "read/deletes/file_deletes.h"
#include "read/file_plan.h"
#include "read/narrowing.h"

namespace calve::read {

/// What the row groups of one task share once its file is open. Immutable and thread-safe.
struct OpenFile {
  /// What a row group's statistics leave of a filter.
  expr::ExprPtr LeftFor(const RowGroupReader& group, const expr::ExprPtr& filter) const;
  /// Whether deletes by position leave no row of a group to give, so that it need not be fetched.
  /// Its rows are then counted as removed.
  bool IsSettledByPositions(const RowGroupReader& group) const;

  stream::Execution execution;
  BatchLimits limits;
  std::shared_ptr<const Narrowing> narrowing;
  task::ScanTask task;
  std::shared_ptr<const OutputColumns> output;
  /// In this order, since a plan points into its reader's schema.
  std::unique_ptr<FileReader> reader;
  std::unique_ptr<FilePlan> plan;
  FileDeletes deletes;

  /// Set where only the rows that differ from another snapshot are wanted.
  struct Other {
    FileDeletes deletes;
    bool both_ways = false;
    bool keys_differ = false;
  };
  std::optional<Other> other;
};

}  // namespace calve::read
