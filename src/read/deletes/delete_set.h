#pragma once

#include <ankerl/unordered_dense.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "read/deletes/delete_files.h"
#include "read/deletes/file_deletes.h"
#include "stream/execution.h"
#include "stream/unit.h"
#include "task/delete_checklist.h"
#include "task/scan_task.h"

namespace calve::read {

/// Fails where deletes that are needed together pass the whole memory limit.
Status CheckDeletesFit(int64_t bytes, int64_t limit);

/// What is loaded from one position delete file, one deletion vector, or the equality delete files
/// of one key and partition. It counts against the memory budget while it lives.
///
/// Each loader fills it from its own thread. Read it only after waiting for the work that loads the
/// files of interest, and keep it alive until that work is done.
class DeleteSet {
 public:
  /// `on_resized` is called, from any thread, when `bytes()` has changed. `observer` may be null.
  DeleteSet(stream::Execution execution, std::function<void()> on_resized,
            std::unique_ptr<DeleteObserver> observer);

  /// Each gives the work that loads `file` into this set: the same work, when asked again.
  /// Thread-safe.
  std::shared_ptr<stream::SharedWork> LoadPositions(const format::ContentFilePtr& file,
                                                    const task::ScanContextPtr& context,
                                                    const OpenDeleteFile& open);
  std::shared_ptr<stream::SharedWork> LoadKeys(const format::ContentFilePtr& file,
                                               int64_t sequence_number,
                                               const std::vector<FieldPath>& key,
                                               const task::ScanContext& context,
                                               const OpenDeleteFile& open);

  /// Those of these equality delete files that a task may have to wait for. Thread-safe.
  std::vector<format::ContentFilePtr> Unloaded(const task::DeleteList& files);

  /// Whether a task that needs `needed` equality delete files, these unloaded ones among them, is
  /// better served by a new set: with them this one would pass `capacity` bytes, and it holds
  /// others too. Thread-safe.
  bool IsOutgrownBy(const std::vector<format::ContentFilePtr>& unloaded, size_t needed,
                    int64_t capacity);

  /// Null until they are all loaded. Thread-safe.
  const PositionsByPath* positions() const { return has_positions_ ? &positions_ : nullptr; }
  const EqualityTable& keys() const { return keys_; }
  DeleteObserver* observer() const { return observer_.get(); }

  int64_t bytes() const { return bytes_; }

 private:
  std::shared_ptr<stream::SharedWork> AsWork(const format::ContentFile& file, stream::UnitPtr load);
  void OnRead(const format::ContentFile& file, int64_t count);
  Status Resize(int64_t bytes);

  const stream::Execution execution_;
  const std::function<void()> on_resized_;
  const std::unique_ptr<DeleteObserver> observer_;
  PositionsByPath positions_;
  EqualityTable keys_;

  std::atomic<int64_t> bytes_ = 0;
  std::atomic<bool> has_positions_ = false;
  std::mutex mutex_;
  runtime::Reservation memory_;
  std::shared_ptr<stream::SharedWork> positions_work_;
  /// By path and sequence number: a writer that commits again after a failure lists a file twice.
  std::unordered_map<std::string, std::shared_ptr<stream::SharedWork>> key_works_;
  /// What the files in `key_works_` are expected to take, once loaded.
  int64_t expected_bytes_ = 0;
  /// Tasks mostly share their files' descriptions, and an address is far cheaper than a path.
  ankerl::unordered_dense::set<format::ContentFilePtr> loaded_keys_;
  task::DeleteChecklist loaded_runs_;
};

}  // namespace calve::read
