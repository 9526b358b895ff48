#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "read/deletes/delete_set.h"
#include "runtime/byte_cache.h"

namespace calve::read {

/// One task's deletes, on their way.
struct PendingDeletes {
  struct ByPosition {
    format::ContentFilePtr file;
    std::shared_ptr<DeleteSet> set;
  };

  /// Call these once `works` are done. Null where the file has nothing for the data file.
  std::shared_ptr<const PositionSet> PositionsIn(const ByPosition& source) const;
  FileDeletes Finish() const;

  /// `io::PlaceOf` the data file, where it has position deletes.
  std::string place;
  std::vector<std::shared_ptr<stream::SharedWork>> works;
  std::vector<ByPosition> by_position;
  std::vector<FileDeletes::ByKey> by_key;
};

/// Shares loaded deletes between the tasks of one stream. They are loaded once while they fit half
/// the memory budget, and else again. Thread-safe, and must outlive the work that it hands out.
class DeleteLoader {
 public:
  /// `observe` may be null.
  DeleteLoader(stream::Execution execution, OpenDeleteFile open, MakeDeleteObserver observe);

  Result<PendingDeletes> Request(const task::ScanTask& task);

 private:
  std::shared_ptr<DeleteSet> SetNamed(const std::string& name);
  /// Also gives those of the files that the set may still lack.
  std::pair<std::shared_ptr<DeleteSet>, std::vector<format::ContentFilePtr>> SetForKeys(
      const std::string& name, const task::DeleteList& files);
  /// Leaves out files that are known to have nothing for the data file at `place`.
  std::vector<format::ContentFilePtr> PositionFiles(const task::DeleteList& listed,
                                                    const std::string& place);
  /// The same for a shared run, with the lock held.
  void AddFilesFor(const std::string& place, const task::DeleteList::Run& run,
                   std::vector<format::ContentFilePtr>& files);
  Status CheckVector(const task::ScanTask& task, const format::ContentFile& vector,
                     const std::string& place) const;
  Status RequestKeys(const task::ScanTask& task, const task::DeleteList& files,
                     const std::string& scope, PendingDeletes& pending);

  const stream::Execution execution_;
  const OpenDeleteFile open_;
  const MakeDeleteObserver observe_;
  std::mutex mutex_;
  runtime::ByteCache<DeleteSet> sets_;
  /// Which data files each position delete file of a pool turned out to be for: the hash of a data
  /// file's place, and the index of a delete file that has it. A manifest may not tell, and then
  /// every task lists every such file.
  std::unordered_map<task::DeleteList::Pool, std::set<std::pair<uint64_t, size_t>>> directory_;
  task::DeleteChecklist in_directory_;
  runtime::Reservation directory_memory_;
  /// How often the key table of each name has been begun anew, for those that have.
  std::unordered_map<std::string, int64_t> restarts_;
};

}  // namespace calve::read
