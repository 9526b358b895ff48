#include "read/deletes/position_directory.h"

namespace calve::read {
namespace {

constexpr int64_t kBytesPerDirectoryEntry = 64;

}  // namespace

std::vector<format::ContentFilePtr> PositionDirectory::Narrow(const task::DeleteList::Run& run,
                                                              const std::string& data_path,
                                                              const FindLoaded& find_loaded) {
  const std::hash<std::string> hash;
  std::set<Entry>& entries = entries_[run.pool];
  std::vector<format::ContentFilePtr> files;
  entered_.VisitOpen(run, [&](const format::ContentFilePtr& file) {
    const std::shared_ptr<const PositionsByPath> loaded = find_loaded(*file);
    if (!loaded) {
      files.push_back(file);
      return false;
    }
    const auto place = static_cast<size_t>(&file - run.pool->data());
    for (const auto& [path, positions] : *loaded) entries.emplace(hash(path), place);
    memory_.Resize(memory_.bytes() + std::ssize(*loaded) * kBytesPerDirectoryEntry);
    return true;
  });
  const uint64_t wanted = hash(data_path);
  const auto end = entries.lower_bound({wanted, run.end});
  for (auto entry = entries.lower_bound({wanted, run.begin}); entry != end; ++entry) {
    files.push_back((*run.pool)[entry->second]);
  }
  return files;
}

}  // namespace calve::read
