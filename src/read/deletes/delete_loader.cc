#include "read/deletes/delete_loader.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "read/deletes/equality_key.h"

namespace calve::read {
namespace {

// Each set is looked into for every batch, so more than this are merged into one.
constexpr size_t kMostSetsApart = 8;

// Cheaper than comparing their `KeyScope`s, and true only where those are equal.
bool ShareScope(const format::ContentFile& a, const format::ContentFile& b) {
  return a.spec_id == b.spec_id && a.equality_ids == b.equality_ids && a.partition == b.partition;
}

}  // namespace

FileDeletes PendingDeletes::Finish(const std::string& data_path) const {
  FileDeletes deletes{.by_key = by_key};
  for (const auto* sets : {&vectors, &position_files}) {
    for (const std::shared_ptr<DeleteSet>& set : *sets) {
      if (const PositionSet* positions = set->PositionsOf(data_path)) {
        deletes.by_position.push_back({{set, positions}, sets == &vectors});
      }
    }
  }
  if (vectors.empty() && deletes.by_position.size() > kMostSetsApart) {
    const auto merged = std::make_shared<PositionSet>();
    for (const FileDeletes::ByPosition& part : deletes.by_position) merged->Add(*part.positions);
    deletes.by_position = {{merged, /*is_vector=*/false}};
  }
  return deletes;
}

DeleteLoader::DeleteLoader(stream::Execution execution, OpenDeleteFile open)
    : execution_(std::move(execution)),
      open_(std::move(open)),
      sets_(execution_.memory->limit() / 2) {}

std::shared_ptr<DeleteSet> DeleteLoader::SetNamed(const std::string& name) {
  const std::lock_guard lock(mutex_);
  return sets_.GetOrMake(name, [&] {
    return std::make_shared<DeleteSet>(execution_, [this, name] {
      const std::lock_guard relock(mutex_);
      sets_.Reweigh(name);
    });
  });
}

// A table only grows. Where tasks need different files of it, one that is full is left to the tasks
// that hold it.
std::shared_ptr<DeleteSet> DeleteLoader::SetForKeys(
    const std::string& name, const std::vector<format::ContentFilePtr>& files) {
  const auto current = [&](bool restart) {
    const std::lock_guard lock(mutex_);
    if (restart) ++restarts_[name];
    const auto found = restarts_.find(name);
    return fmt::format("{} {}", found == restarts_.end() ? 0 : found->second, name);
  };
  std::shared_ptr<DeleteSet> set = SetNamed(current(false));
  return set->IsOutgrownBy(files, execution_.memory->limit() / 2) ? SetNamed(current(true)) : set;
}

Result<PendingDeletes> DeleteLoader::Request(const task::ScanTask& task) {
  PendingDeletes pending;
  std::map<std::string, std::vector<format::ContentFilePtr>> equality_files;
  std::vector<format::ContentFilePtr>* latest = nullptr;
  for (const format::ContentFilePtr& file : task.deletes) {
    if (file->content == format::Content::kEqualityDeletes) {
      if (!latest || !ShareScope(*file, *latest->front()))
        latest = &equality_files[KeyScope(*file)];
      latest->push_back(file);
    } else if (file->is_deletion_vector()) {
      ARROW_RETURN_NOT_OK(Within(file->path, RequestVector(task, file, pending)));
    } else {
      const auto& set = pending.position_files.emplace_back(SetNamed("positions " + file->path));
      pending.works.push_back(set->LoadPositions(file, *task.context, open_));
    }
  }
  for (const auto& [scope, files] : equality_files) {
    ARROW_RETURN_NOT_OK(Within(files.front()->path, RequestKeys(task, files, scope, pending)));
  }
  return pending;
}

Status DeleteLoader::RequestVector(const task::ScanTask& task, const format::ContentFilePtr& file,
                                   PendingDeletes& pending) {
  ARROW_RETURN_NOT_OK(CheckVectorIsPlaced(*file));
  ARROW_RETURN_NOT_OK(CheckDeletesFit(file->content_size.value_or(0), execution_.memory->limit()));
  if (file->referenced_data_file != task.file->path) {
    return Status::Invalid("the deletion vector is for ",
                           file->referenced_data_file.value_or("no data file"), ", not for ",
                           task.file->path);
  }
  const auto& set = pending.vectors.emplace_back(SetNamed(fmt::format(
      "vector {} {} {}", file->content_offset.value_or(0), file->path, task.file->path)));
  pending.works.push_back(set->LoadPositions(file, *task.context, open_));
  return Status::OK();
}

Status DeleteLoader::RequestKeys(const task::ScanTask& task,
                                 const std::vector<format::ContentFilePtr>& files,
                                 const std::string& scope, PendingDeletes& pending) {
  const task::ScanContext& context = *task.context;
  ARROW_ASSIGN_OR_RAISE(std::vector<FieldPath> key,
                        EqualityKey(context, files.front()->equality_ids));
  // Within one snapshot, sequence numbers tell which of a shared table's keys reach this file.
  // Without them, a table serves only the tasks that list just the same files.
  const bool is_sequenced = !context.table_id.empty() && context.snapshot_id &&
                            task.file->sequence_number &&
                            std::ranges::all_of(files, [&](const auto& file) {
                              return file->sequence_number > task.file->sequence_number;
                            });
  std::string name = "keys " + scope;
  for (const FieldPath& part : key) name += " " + part.field().type->ToString();
  if (is_sequenced) {
    name += fmt::format("\n{} {}", context.snapshot_id.value_or(0), context.table_id);
  } else {
    for (const format::ContentFilePtr& file : files) name += "\n\n" + file->path;
  }

  const std::shared_ptr<DeleteSet> set = SetForKeys(name, files);
  for (const format::ContentFilePtr& file : set->Unloaded(files)) {
    const int64_t sequence_number = is_sequenced ? file->sequence_number.value_or(0) : 1;
    pending.works.push_back(set->LoadKeys(file, sequence_number, key, context, open_));
  }
  pending.by_key.push_back({{set, &set->keys()},
                            std::move(key),
                            is_sequenced ? task.file->sequence_number.value_or(0) : 0});
  return Status::OK();
}

}  // namespace calve::read
