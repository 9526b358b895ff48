#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "read/deletes/delete_files.h"
#include "runtime/memory.h"
#include "task/delete_checklist.h"

namespace calve::read {

/// Which data files each position delete file of a pool turned out to be for. A manifest may not
/// tell, and then every task lists every such file. Not thread-safe.
class PositionDirectory {
 public:
  /// Null for a file that is not loaded now.
  using FindLoaded =
      std::function<std::shared_ptr<const PositionsByPath>(const format::ContentFile& deletes)>;

  explicit PositionDirectory(std::shared_ptr<runtime::MemoryAccount> memory)
      : memory_(std::move(memory), 0) {}

  /// The files of a shared run, less those that are known to have nothing for the data file.
  std::vector<format::ContentFilePtr> Narrow(const task::DeleteList::Run& run,
                                             const std::string& data_path,
                                             const FindLoaded& find_loaded);

 private:
  /// The hash of a data file's path, and the place of a delete file that has it.
  using Entry = std::pair<uint64_t, size_t>;

  task::DeleteChecklist entered_;
  std::unordered_map<task::DeleteList::Pool, std::set<Entry>> entries_;
  runtime::Reservation memory_;
};

}  // namespace calve::read
