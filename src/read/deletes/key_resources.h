#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

#include "io/spill_file.h"
#include "read/deletes/delete_files.h"
#include "read/deletes/file_deletes.h"
#include "stream/execution.h"

namespace calve::read {

/// What all the equality deletes of one execution are loaded with. Thread-safe.
struct KeyResources {
  const stream::Execution execution;
  const OpenDeleteFile open;
  /// May be null.
  const MakeDeleteObserver observe;
  const std::string spill_directory;
  /// Whether batches must not depend on which keys fitted in memory.
  const bool is_ordered = false;

  /// What the tables of keys hold, or have set aside.
  std::atomic<int64_t> table_bytes = 0;
  /// The part of that which they hold.
  std::atomic<int64_t> held_bytes = 0;
  /// Where the findings of joins wait for their tasks.
  io::SpillFile findings{spill_directory, "keys of equality deletes"};
  /// Each join waits for the one before it, so that only one takes memory.
  std::mutex joins_mutex;
  std::shared_ptr<stream::SharedWork> last_join;
};

}  // namespace calve::read
