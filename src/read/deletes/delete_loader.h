#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "read/deletes/delete_set.h"
#include "read/deletes/position_directory.h"
#include "runtime/byte_cache.h"

namespace calve::read {

/// One task's deletes, on their way.
struct PendingDeletes {
  /// Call it once `works` are done.
  FileDeletes Finish(const std::string& data_path) const;

  std::vector<std::shared_ptr<stream::SharedWork>> works;
  std::vector<std::shared_ptr<DeleteSet>> vectors;
  std::vector<std::shared_ptr<DeleteSet>> position_files;
  std::vector<FileDeletes::ByKey> by_key;
};

/// Shares loaded deletes between the tasks of one stream. They are loaded once while they fit half
/// the memory budget, and else again. Thread-safe, and must outlive the work that it hands out.
class DeleteLoader {
 public:
  DeleteLoader(stream::Execution execution, OpenDeleteFile open);

  Result<PendingDeletes> Request(const task::ScanTask& task);

 private:
  std::shared_ptr<DeleteSet> SetNamed(const std::string& name);
  /// Also gives those of the files that the set may still lack.
  std::pair<std::shared_ptr<DeleteSet>, std::vector<format::ContentFilePtr>> SetForKeys(
      const std::string& name, const task::DeleteList& files);
  /// Leaves out files that are known to have nothing for the task's data file.
  std::vector<format::ContentFilePtr> PositionFiles(const task::ScanTask& task);
  Status RequestVector(const task::ScanTask& task, const format::ContentFilePtr& file,
                       PendingDeletes& pending);
  Status RequestKeys(const task::ScanTask& task, const task::DeleteList& files,
                     const std::string& scope, PendingDeletes& pending);

  const stream::Execution execution_;
  const OpenDeleteFile open_;
  std::mutex mutex_;
  runtime::ByteCache<DeleteSet> sets_;
  PositionDirectory directory_;
  /// How often the key table of each name has been begun anew, for those that have.
  std::unordered_map<std::string, int64_t> restarts_;
};

}  // namespace calve::read
