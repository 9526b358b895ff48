#pragma once

#include <functional>
#include <stop_token>
#include <vector>

#include "read/task_units.h"
#include "scan/top/openings.h"
#include "stream/stream.h"

namespace calve::scan::top {

/// What the passes of one top-N share. Only one pass runs at a time.
struct Run {
  stream::Execution execution;
  /// With no limit.
  task::ScanContextPtr context;
  ReadOptions options;
  std::stop_token stop;
  std::shared_ptr<Openings> openings;
};

/// Adds units to the stream, on a thread of its own, and may block.
using Feed = std::function<Status(read::TaskUnits& units, stream::Stream& stream)>;

/// Runs one stream to its end, and gives its items in any order. Blocks, and decodes.
Result<std::vector<stream::Item>> RunPass(const Run& run, const Feed& feed);

}  // namespace calve::scan::top
