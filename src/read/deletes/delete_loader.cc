#include "read/deletes/delete_loader.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "io/relocate.h"

namespace calve::read {
namespace {

// Each set is looked into for every batch, so more than this are merged into one.
constexpr size_t kMostSetsApart = 8;
constexpr int64_t kBytesPerDirectoryEntry = 64;

std::string PositionSetName(const format::ContentFile& file) {
  if (!file.is_deletion_vector()) return "positions " + file.path;
  return fmt::format("vector {} {} {}", file.content_offset.value_or(0), file.path,
                     file.referenced_data_file.value_or(""));
}

}  // namespace

std::shared_ptr<const PositionSet> PendingDeletes::PositionsIn(const ByPosition& one) const {
  const PositionsByPath& by_path = *one.source->positions();
  const auto found = by_path.find(place);
  if (found == by_path.end()) return nullptr;
  return {one.source, &found->second};
}

Result<Works> PendingDeletes::Settle(const FileReader* file) {
  Works joins;
  for (const std::shared_ptr<KeyClaim>& claim : claims) {
    ARROW_ASSIGN_OR_RAISE(auto join, claim->scope->Settle(*claim, file, by_key));
    if (join) joins.push_back(std::move(join));
  }
  if (joins.empty()) claims.clear();
  return joins;
}

FileDeletes PendingDeletes::Finish() const {
  FileDeletes deletes = by_key;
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
                           MakeDeleteObserver observe, const ReadOptions& options)
    : resources_{std::move(execution), std::move(open), std::move(observe), options.spill_directory,
                 options.ordered},
      sources_(resources_.execution.memory->limit() / 2),
      directory_memory_(resources_.execution.memory, 0) {}

std::shared_ptr<PositionSource> DeleteLoader::SourceOf(const format::ContentFile& file) {
  const std::string name = PositionSetName(file);
  const std::lock_guard lock(mutex_);
  return sources_.GetOrMake(name, [&] {
    auto reweigh = [this, name] {
      const std::lock_guard relock(mutex_);
      sources_.Reweigh(name);
    };
    return std::make_shared<PositionSource>(resources_.execution, std::move(reweigh),
                                            resources_.observe ? resources_.observe() : nullptr);
  });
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
    const std::shared_ptr<PositionSource> source = sources_.Find(PositionSetName(*file));
    const PositionsByPath* loaded = source ? source->positions() : nullptr;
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

Result<PendingDeletes> DeleteLoader::Request(const task::ScanTask& task, WantedKeys* keys) {
  PendingDeletes pending;
  const task::DeleteList positions = task.deletes.OfKind(format::Content::kPositionDeletes);
  if (!positions.empty()) pending.place = io::PlaceOf(task.context->relocations, task.file->path);
  for (const format::ContentFilePtr& file : PositionFiles(positions, pending.place)) {
    if (file->is_deletion_vector()) {
      ARROW_RETURN_NOT_OK(Within(file->path, CheckVector(task, *file, pending.place)));
    }
    const std::shared_ptr<PositionSource> source = SourceOf(*file);
    pending.works.push_back(source->Load(file, task.context, resources_.open, vector_blocks_));
    pending.by_position.push_back({file, source});
  }
  if (positions.size() == task.deletes.size()) return pending;
  if (keys == nullptr || !keys->is_claimed) {
    return Status::UnknownError("internal error: a task's equality deletes were not claimed");
  }
  pending.claims = std::exchange(keys->claims, {});
  ARROW_RETURN_NOT_OK(keys->failure);
  for (const std::shared_ptr<KeyClaim>& claim : pending.claims) {
    std::ranges::move(claim->scope->Request(*claim), std::back_inserter(pending.works));
  }
  return pending;
}

Status DeleteLoader::CheckVector(const task::ScanTask& task, const format::ContentFile& vector,
                                 const std::string& place) const {
  ARROW_RETURN_NOT_OK(CheckVectorIsPlaced(vector));
  ARROW_RETURN_NOT_OK(
      CheckDeletesFit(vector.content_size.value_or(0), resources_.execution.memory->limit()));
  const std::string target = vector.referenced_data_file.value_or("no data file");
  if (io::PlaceOf(task.context->relocations, target) == place) return Status::OK();
  return Status::Invalid("the deletion vector is for ", target, ", not for ", task.file->path);
}

}  // namespace calve::read
