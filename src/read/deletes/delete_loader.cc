#include "read/deletes/delete_loader.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <map>

#include "io/relocate.h"

namespace calve::read {
namespace {

// Each set is looked into for every batch, so more than this are merged into one.
constexpr size_t kMostSetsApart = 8;
constexpr int64_t kBytesPerDirectoryEntry = 64;

// Cheaper than comparing their `DeleteScope`s, and true only where those are equal.
bool ShareScope(const format::ContentFile& a, const format::ContentFile& b) {
  return a.spec_id == b.spec_id && a.equality_ids == b.equality_ids && a.partition == b.partition;
}

std::map<std::string, task::DeleteList> EqualitiesByScope(const task::DeleteList& deletes) {
  std::map<std::string, task::DeleteList> by_scope;
  task::DeleteList* latest = nullptr;
  const auto list_for = [&](const format::ContentFile& file) -> task::DeleteList& {
    if (!latest || !ShareScope(file, *latest->front())) latest = &by_scope[task::DeleteScope(file)];
    return *latest;
  };
  const task::DeleteList keys = deletes.OfKind(format::Content::kEqualityDeletes);
  for (const task::DeleteList::Run& run : keys.runs()) {
    if (run.pool) {
      list_for(*run.pool->front()).Append(run);
    } else {
      for (const format::ContentFilePtr& file : keys.FilesOf(run)) list_for(*file).push_back(file);
    }
  }
  return by_scope;
}

bool AreAllNewer(const task::DeleteList& files, int64_t sequence_number) {
  const auto is_newer = [&](const auto& file) { return file->sequence_number > sequence_number; };
  return std::ranges::all_of(files.runs(), [&](const task::DeleteList::Run& run) {
    const auto some = files.FilesOf(run);
    return run.pool ? is_newer(some.front()) : std::ranges::all_of(some, is_newer);
  });
}

std::string PositionSetName(const format::ContentFile& file) {
  if (!file.is_deletion_vector()) return "positions " + file.path;
  return fmt::format("vector {} {} {}", file.content_offset.value_or(0), file.path,
                     file.referenced_data_file.value_or(""));
}

}  // namespace

std::shared_ptr<const PositionSet> PendingDeletes::PositionsIn(const ByPosition& source) const {
  const PositionsByPath& by_path = *source.set->positions();
  const auto found = by_path.find(place);
  if (found == by_path.end()) return nullptr;
  return {source.set, &found->second};
}

FileDeletes PendingDeletes::Finish() const {
  FileDeletes deletes{.by_key = by_key};
  for (const ByPosition& source : by_position) {
    if (std::shared_ptr<const PositionSet> positions = PositionsIn(source)) {
      deletes.by_position.push_back({std::move(positions), source.file->is_deletion_vector()});
    }
  }
  if (deletes.by_position.size() > kMostSetsApart &&
      std::ranges::none_of(deletes.by_position, &FileDeletes::ByPosition::is_vector)) {
    const auto merged = std::make_shared<PositionSet>();
    for (const FileDeletes::ByPosition& part : deletes.by_position) merged->Add(*part.positions);
    deletes.by_position = {{merged, /*is_vector=*/false}};
  }
  return deletes;
}

DeleteLoader::DeleteLoader(stream::Execution execution, OpenDeleteFile open,
                           MakeDeleteObserver observe)
    : execution_(std::move(execution)),
      open_(std::move(open)),
      observe_(std::move(observe)),
      sets_(execution_.memory->limit() / 2),
      directory_memory_(execution_.memory, 0) {}

std::shared_ptr<DeleteSet> DeleteLoader::SetNamed(const std::string& name) {
  const std::lock_guard lock(mutex_);
  return sets_.GetOrMake(name, [&] {
    auto reweigh = [this, name] {
      const std::lock_guard relock(mutex_);
      sets_.Reweigh(name);
    };
    return std::make_shared<DeleteSet>(execution_, std::move(reweigh),
                                       observe_ ? observe_() : nullptr);
  });
}

// A table only grows. Where tasks need different files of it, one that is full is left to the tasks
// that hold it.
std::pair<std::shared_ptr<DeleteSet>, std::vector<format::ContentFilePtr>> DeleteLoader::SetForKeys(
    const std::string& name, const task::DeleteList& files) {
  const auto current = [&](bool restart) {
    const std::lock_guard lock(mutex_);
    if (restart) ++restarts_[name];
    const auto found = restarts_.find(name);
    return fmt::format("{} {}", found == restarts_.end() ? 0 : found->second, name);
  };
  std::shared_ptr<DeleteSet> set = SetNamed(current(false));
  std::vector<format::ContentFilePtr> unloaded = set->Unloaded(files);
  if (set->IsOutgrownBy(unloaded, files.size(), execution_.memory->limit() / 2)) {
    set = SetNamed(current(true));
    unloaded = set->Unloaded(files);
  }
  return {std::move(set), std::move(unloaded)};
}

std::vector<format::ContentFilePtr> DeleteLoader::PositionFiles(const task::DeleteList& listed,
                                                                const std::string& place) {
  std::vector<format::ContentFilePtr> files;
  for (const task::DeleteList::Run& run : listed.runs()) {
    if (run.pool) {
      const std::lock_guard lock(mutex_);
      AddFilesFor(place, run, files);
    } else {
      std::ranges::copy(listed.FilesOf(run), std::back_inserter(files));
    }
  }
  return files;
}

void DeleteLoader::AddFilesFor(const std::string& place, const task::DeleteList::Run& run,
                               std::vector<format::ContentFilePtr>& files) {
  const std::hash<std::string> hash;
  auto& entries = directory_[run.pool];
  in_directory_.VisitOpen(run, [&](const format::ContentFilePtr& file) {
    const std::shared_ptr<DeleteSet> set = sets_.Find(PositionSetName(*file));
    const PositionsByPath* loaded = set ? set->positions() : nullptr;
    if (!loaded) {
      files.push_back(file);
      return false;
    }
    const auto index = static_cast<size_t>(&file - run.pool->data());
    for (const auto& [path, positions] : *loaded) entries.emplace(hash(path), index);
    directory_memory_.Resize(directory_memory_.bytes() +
                             std::ssize(*loaded) * kBytesPerDirectoryEntry);
    return true;
  });
  const uint64_t wanted = hash(place);
  const auto end = entries.lower_bound({wanted, run.end});
  for (auto entry = entries.lower_bound({wanted, run.begin}); entry != end; ++entry) {
    files.push_back((*run.pool)[entry->second]);
  }
}

Result<PendingDeletes> DeleteLoader::Request(const task::ScanTask& task) {
  PendingDeletes pending;
  const task::DeleteList positions = task.deletes.OfKind(format::Content::kPositionDeletes);
  if (!positions.empty()) pending.place = io::PlaceOf(task.context->relocations, task.file->path);
  for (const format::ContentFilePtr& file : PositionFiles(positions, pending.place)) {
    if (file->is_deletion_vector()) {
      ARROW_RETURN_NOT_OK(Within(file->path, CheckVector(task, *file, pending.place)));
    }
    const std::shared_ptr<DeleteSet> set = SetNamed(PositionSetName(*file));
    pending.works.push_back(set->LoadPositions(file, task.context, open_));
    pending.by_position.push_back({file, set});
  }
  for (const auto& [scope, files] : EqualitiesByScope(task.deletes)) {
    ARROW_RETURN_NOT_OK(Within(files.front()->path, RequestKeys(task, files, scope, pending)));
  }
  return pending;
}

Status DeleteLoader::CheckVector(const task::ScanTask& task, const format::ContentFile& vector,
                                 const std::string& place) const {
  ARROW_RETURN_NOT_OK(CheckVectorIsPlaced(vector));
  ARROW_RETURN_NOT_OK(CheckDeletesFit(vector.content_size.value_or(0), execution_.memory->limit()));
  const std::string target = vector.referenced_data_file.value_or("no data file");
  if (io::PlaceOf(task.context->relocations, target) == place) return Status::OK();
  return Status::Invalid("the deletion vector is for ", target, ", not for ", task.file->path);
}

Status DeleteLoader::RequestKeys(const task::ScanTask& task, const task::DeleteList& files,
                                 const std::string& scope, PendingDeletes& pending) {
  const task::ScanContext& context = *task.context;
  ARROW_ASSIGN_OR_RAISE(std::vector<FieldPath> key,
                        EqualityKey(context, files.front()->equality_ids));
  // Within one snapshot, sequence numbers tell which of a shared table's keys reach this file.
  // Without them, a table serves only the tasks that list just the same files.
  const bool is_sequenced = !context.table_id.empty() && context.snapshot_id &&
                            task.file->sequence_number &&
                            AreAllNewer(files, *task.file->sequence_number);
  std::string name = "keys " + scope;
  for (const FieldPath& part : key) name += " " + part.field().type->ToString();
  if (is_sequenced) {
    name += fmt::format("\n{} {}", context.snapshot_id.value_or(0), context.table_id);
  } else {
    for (const format::ContentFilePtr& file : files) name += "\n\n" + file->path;
  }

  const auto [set, unloaded] = SetForKeys(name, files);
  for (const format::ContentFilePtr& file : unloaded) {
    const int64_t sequence_number = is_sequenced ? file->sequence_number.value_or(0) : 1;
    pending.works.push_back(set->LoadKeys(file, sequence_number, key, context, open_));
  }
  pending.by_key.push_back({{set, &set->keys()},
                            std::move(key),
                            is_sequenced ? task.file->sequence_number.value_or(0) : 0,
                            set->observer()});
  return Status::OK();
}

}  // namespace calve::read
