#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "plan/planner.h"

namespace calve::inspect {

// Plain values.

struct Reason {
  /// One of those that `Explanation::json` lists.
  std::string_view kind;
  std::string message;
  /// How many files it is true of, where it is about their metrics.
  std::optional<int64_t> files;
};

/// One of the tests that a filter joins by AND, and what it would rule out alone. Files count only
/// in the manifests that the whole filter leaves.
struct Condition {
  std::string text;
  int64_t manifests_pruned = 0;
  int64_t files_pruned_by_partition = 0;
  int64_t files_pruned_by_bounds = 0;
  /// Why it rules out nothing. Empty where it does.
  std::vector<Reason> reasons;
};

/// Reads the scan's data manifests, unless it has no filter. Blocks.
Result<std::vector<Condition>> WeighConditions(const plan::PlanRequest& request,
                                               const stream::Execution& execution,
                                               const std::stop_token& stop);

}  // namespace calve::inspect
