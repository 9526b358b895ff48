#pragma once

#include <memory>
#include <string>

#include "calve/reader.h"
#include "calve/table.h"
#include "changes/row_shape.h"
#include "plan/planner.h"

namespace calve::changes {

/// One comparison of two snapshots. Immutable once shared.
struct ChangesState {
  Table table;
  /// They differ only in their snapshots.
  plan::PlanRequest from;
  plan::PlanRequest to;
  RowShape shape;
  std::string spill_directory;
};

/// One execution. Nothing is read before the first `ReadNext`.
std::shared_ptr<Reader> MakeChangeReader(const std::shared_ptr<const ChangesState>& state,
                                         const ReadOptions& options);

}  // namespace calve::changes
