#pragma once

#include <stop_token>

#include "calve/options.h"
#include "plan/planner.h"
#include "stream/execution.h"

namespace calve::check {

/// What one check is of, and what it runs with. Immutable and thread-safe.
struct Subject {
  const task::ScanContext& context() const { return *request.context; }

  /// For every row of the snapshot. Its `threads` is positive.
  plan::PlanRequest request;
  stream::Execution execution;
  ReadOptions options;
  std::stop_token stop;
  /// Set for a deep check: the columns to decode from each data file.
  std::optional<std::vector<format::Field>> deep_columns;
};

}  // namespace calve::check
