#pragma once

#include <memory>
#include <string>

#include "read/contrast.h"
#include "read/deletes/delete_loader.h"

namespace calve::read {

/// Tells from the differing delete files alone that a contrast gives no rows. A position delete
/// file without exact path bounds is listed for many data files that it has nothing for, and those
/// need not be opened. It keeps what it loads in memory while it lives. Not thread-safe.
class ContrastProbe {
 public:
  /// Null where the file will be opened in any case, so that probing would only add a round trip.
  static Result<std::unique_ptr<ContrastProbe>> Make(const task::ScanTask& task,
                                                     const Contrast& contrast,
                                                     DeleteLoader& loader);

  /// Call it once.
  stream::Wait Load();
  /// Call it once that wait is over.
  bool FindsNoChange(const std::string& data_path) const;

 private:
  PendingDeletes only_here_;
  PendingDeletes only_there_;
};

}  // namespace calve::read
