#pragma once

#include <memory>
#include <string>

#include "base/status.h"
#include "calve/runtime.h"
#include "runtime/clock.h"
#include "runtime/executor.h"
#include "runtime/kept.h"
#include "runtime/memory.h"

namespace calve::runtime {

class RangeCache;
struct Commons;

void SayOnStderr(const std::string& line);

/// What stands behind a `Runtime`. Tests fill one in with parts of their own. Every part is
/// thread-safe, and none is replaced once the struct is shared.
struct Resources {
  int threads = 1;
  std::shared_ptr<MemoryBudget> budget;
  std::shared_ptr<Clock> clock;
  /// For work that keeps a core busy.
  std::shared_ptr<Executor> compute;
  /// For calls that block, such as reading a local file.
  std::shared_ptr<Executor> blocking;
  /// For calls that may wait minutes for a server, and for each other. Each gets a thread.
  std::shared_ptr<Executor> waiting;
  /// Null in the copy that a login holds, since these hold the login.
  std::shared_ptr<Commons> commons;
  /// Null where nothing is to be kept between executions.
  std::shared_ptr<RangeCache> cache;
  std::shared_ptr<Kept> kept = std::make_shared<Kept>();
  /// Absolute, or empty where there is no disk cache.
  std::string cache_dir;
  Result<int64_t> cache_size = 0;
  /// As in `RuntimeOptions`.
  decltype(RuntimeOptions::on_outage) on_outage = SayOnStderr;
  decltype(RuntimeOptions::on_request) on_request;
  decltype(RuntimeOptions::unwrap_key) unwrap_key;
};

/// It leaves most of what is available to the host program, and the batches that it keeps.
int64_t DefaultMemoryLimit(int threads, int64_t available);

std::shared_ptr<Resources> MakeResources(const RuntimeOptions& options);

}  // namespace calve::runtime
