#pragma once

#include <functional>
#include <memory>

#include "read/row_selector.h"
#include "scan/top/leaders.h"

namespace calve::scan::top {

/// How far one task has been searched. Its unit changes this, so read it only between units.
struct Progress {
  bool is_done() const { return was_opened && put_off.empty(); }

  bool was_opened = false;
  /// Row groups that were left for later. The task's next unit reads only these.
  read::RowSet put_off;
};

/// What the references lead to must outlive the selector.
struct Contest {
  Leaders& leaders;
  size_t task;
  Progress& progress;
  /// Whether to put off the row groups that others of the file are likely to rule out.
  bool may_put_off;
  /// Called, from any thread, after rows were offered.
  const std::function<void()>& on_offer;
  runtime::Recorder& recorder;
};

/// Offers a file's live rows to the leaders, and selects none. It decodes the first key, and the
/// others only for windows in which that leaves a chance.
std::shared_ptr<read::RowSelector> MakeContender(const Contest& contest);

}  // namespace calve::scan::top
