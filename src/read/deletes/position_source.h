#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>

#include "read/deletes/delete_files.h"
#include "read/deletes/file_deletes.h"
#include "stream/execution.h"

namespace calve::read {

/// Fails where one file's positions pass the whole memory limit.
Status CheckDeletesFit(int64_t bytes, int64_t limit);

/// What is loaded from one position delete file or deletion vector. It counts against the memory
/// budget while it lives. Thread-safe, and must outlive its work.
class PositionSource {
 public:
  /// `on_loaded` is called from any thread, once `bytes()` is known. `observer` may be null.
  PositionSource(stream::Execution execution, std::function<void()> on_loaded,
                 std::unique_ptr<DeleteObserver> observer);

  /// The work that loads it: the same work, when asked again.
  std::shared_ptr<stream::SharedWork> Load(const format::ContentFilePtr& file,
                                           const task::ScanContextPtr& context,
                                           const OpenDeleteFile& open, VectorBlocks& blocks);

  /// Null until they are all loaded.
  const PositionsByPath* positions() const { return is_loaded_ ? &positions_ : nullptr; }
  int64_t bytes() const { return is_loaded_ ? memory_.bytes() : 0; }

 private:
  const stream::Execution execution_;
  const std::function<void()> on_loaded_;
  const std::unique_ptr<DeleteObserver> observer_;
  PositionsByPath positions_;
  runtime::Reservation memory_;
  std::atomic<bool> is_loaded_ = false;
  std::mutex mutex_;
  std::shared_ptr<stream::SharedWork> work_;
};

}  // namespace calve::read
