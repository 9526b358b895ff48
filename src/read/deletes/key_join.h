#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "read/deletes/key_resources.h"

namespace calve::read {

/// An equality delete file, and the rank of its keys.
struct RankedFile {
  format::ContentFilePtr file;
  Rank rank = 0;
};

/// A task in a join, and what the join finds for it. The join's until its work is done.
struct JoinedTask {
  /// The deleted ones among the rows that pass its filter. Call it once.
  Result<std::shared_ptr<const DeletedRows>> TakeRows(const KeyResources& resources) const;

  task::ScanTask task;
  Rank rank = 0;

  Status failure;
  int64_t first_row = 0;
  int64_t end_row = 0;
  io::SpillFile::Extent bits;
};

struct KeyJoin {
  std::vector<FieldPath> key;
  std::vector<RankedFile> files;
  /// About how many keys those have, and what they would take in memory.
  int64_t keys = 0;
  int64_t bytes = 0;
  /// At least one, and at most `kMostJoinedTasks`.
  std::vector<std::shared_ptr<JoinedTask>> tasks;
};

inline constexpr size_t kMostJoinedTasks = 1 << 24;

/// How many rows the tasks of one join may have together, since it holds a bit for each.
int64_t MostJoinedRows(int64_t memory_limit);

/// The work that finds which rows of the tasks the files delete, with any number of keys and in a
/// fixed share of memory. It writes the keys of both to disk by their hashes, and then matches one
/// bucket at a time. The caller must wait for it, and `resources` must outlive it. Thread-safe.
std::shared_ptr<stream::SharedWork> StartJoin(KeyResources& resources, KeyJoin join);

}  // namespace calve::read
