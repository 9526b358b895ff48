#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "read/deletes/key_queue.h"
#include "read/deletes/position_source.h"
#include "runtime/byte_cache.h"

namespace calve::read {

/// One task's deletes, on their way. For one thread at a time.
struct PendingDeletes {
  struct ByPosition {
    format::ContentFilePtr file;
    std::shared_ptr<PositionSource> source;
  };

  /// Call it once `works` are done, and again after any works that it gives. `file` is the task's,
  /// if it is open.
  Result<Works> Settle(const FileReader* file);
  /// Once `works` are done. Null where the file has nothing for the data file.
  std::shared_ptr<const PositionSet> PositionsIn(const ByPosition& one) const;
  /// Once the keys, if any, are settled.
  FileDeletes Finish() const;

  /// `io::PlaceOf` the data file, where it has position deletes.
  std::string place;
  Works works;
  std::vector<ByPosition> by_position;
  std::vector<std::shared_ptr<KeyClaim>> claims;
  /// The claims that are settled.
  FileDeletes by_key;
};

/// Shares loaded deletes between the tasks of one execution. Positions are loaded once while they
/// fit half the memory budget, and else again. Thread-safe, and must outlive the work that it hands
/// out.
class DeleteLoader {
 public:
  /// `observe` may be null.
  DeleteLoader(stream::Execution execution, OpenDeleteFile open, MakeDeleteObserver observe,
               const ReadOptions& options);

  /// `keys` is `WantedKeys::Of` the task, and has been through a `KeyQueue` on `resources()`.
  Result<PendingDeletes> Request(const task::ScanTask& task, WantedKeys* keys);
  KeyResources& resources() { return resources_; }

 private:
  std::shared_ptr<PositionSource> SourceOf(const format::ContentFile& file);
  /// Leaves out files that are known to have nothing for the data file at `place`.
  std::vector<format::ContentFilePtr> PositionFiles(const task::DeleteList& listed,
                                                    const std::string& place);
  /// The same for a shared run, with the lock held.
  void AddFilesFor(const std::string& place, const task::DeleteList::Run& run,
                   std::vector<format::ContentFilePtr>& files);
  Status CheckVector(const task::ScanTask& task, const format::ContentFile& vector,
                     const std::string& place) const;

  KeyResources resources_;
  VectorBlocks vector_blocks_{resources_.execution};
  std::mutex mutex_;
  runtime::ByteCache<PositionSource> sources_;
  /// Which data files each position delete file of a pool turned out to be for: the hash of a data
  /// file's place, and the index of a delete file that has it. A manifest may not tell, and then
  /// every task lists every such file.
  std::unordered_map<task::DeleteList::Pool, std::set<std::pair<uint64_t, size_t>>> directory_;
  task::DeleteChecklist in_directory_;
  runtime::Reservation directory_memory_;
};

}  // namespace calve::read
