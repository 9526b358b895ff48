#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "plan/planner.h"

// The messages of REST scan planning. No I/O.
namespace calve::catalog {

/// The body that submits a scan of the chosen snapshot, which there must be. Its filter keeps at
/// least the rows that the scan's does.
std::string PlanRequestJson(const plan::PlanRequest& request);

/// One reply's share of a plan.
struct PlanPage {
  std::vector<task::ScanTask> tasks;
  /// Each stands for another page.
  std::vector<std::string> tokens;
};

Result<PlanPage> PlanPageFromJson(Json reply, const plan::PlanRequest& request);

}  // namespace calve::catalog
