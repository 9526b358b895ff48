#pragma once

#include <ankerl/unordered_dense.h>

#include <cstdint>

#include "task/delete_checklist.h"

namespace calve::read {

/// What is set aside for an equality delete file until it is loaded; never more than `limit`.
int64_t ExpectedKeyBytes(int64_t keys, int64_t limit);

/// Tells a stream what tasks will set aside for equality deletes, before it starts them. Not
/// thread-safe.
class KeyForecast {
 public:
  explicit KeyForecast(int64_t memory_limit) : limit_(memory_limit) {}

  /// Leaves out the files of recent calls, which are still loaded when this task starts.
  int64_t NewBytes(const task::DeleteList& deletes);

 private:
  int64_t Note(const task::DeleteList& keys);

  int64_t limit_;
  /// What has come since the older files were last forgotten.
  int64_t recent_bytes_ = 0;
  task::DeleteChecklist shared_;
  ankerl::unordered_dense::set<uint64_t> path_hashes_;
};

}  // namespace calve::read
