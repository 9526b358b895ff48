#include "check/loaded_deletes.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "check/report.h"
#include "read/deletes/equality_key.h"
#include "read/deletes/key_forecast.h"
#include "read/file_unit.h"

namespace calve::check {
namespace {

// What one reading of a delete file has given so far.
struct Reading {
  std::optional<int64_t> count;
  std::vector<KeyMatcher::Keys> keys;
  int64_t key_bytes = 0;
  runtime::Reservation memory;
};

read::OnDeletesRead KeepCount(std::shared_ptr<Reading> reading) {
  return [reading = std::move(reading)](int64_t count) {
    reading->count = count;
    return Status::OK();
  };
}

}  // namespace

LoadedDeletes::LoadedDeletes(const Subject& subject)
    : subject_(subject),
      open_(read::DeleteFileOpener(subject.execution)),
      sets_(subject.execution.memory->limit() / 2) {}

Loading LoadedDeletes::Request(const format::ContentFile* data,
                               const std::vector<DeleteFile*>& deletes) {
  Loading loading;
  std::map<std::string_view, std::vector<DeleteFile*>> by_scope;
  for (DeleteFile* one : deletes) {
    if (const auto outcome = one->outcome(); outcome && !outcome->failure.ok()) continue;
    if (one->file->content == format::Content::kEqualityDeletes) {
      by_scope[one->scope].push_back(one);
    } else {
      RequestPositions(*one, data != nullptr && !one->file->referenced_data_file, loading);
    }
  }
  for (const auto& [scope, files] : by_scope) RequestKeys(data, files, loading);
  return loading;
}

void LoadedDeletes::RequestPositions(DeleteFile& deletes, bool keep, Loading& loading) {
  const std::string name = keep ? "positions " + deletes.file->path : "";
  const auto make = [] { return std::make_shared<LoadedSet>(); };
  const std::lock_guard lock(mutex_);
  const std::shared_ptr<LoadedSet> set = keep ? sets_.GetOrMake(name, make) : make();
  std::shared_ptr<stream::SharedWork>& work = set->works[&deletes];
  if (!work) {
    auto reading = std::make_shared<Reading>();
    auto on_end = [this, &deletes, &set = *set, name,
                   reading](Outcome outcome) -> Result<std::shared_ptr<void>> {
      outcome.rows = reading->count;
      deletes.SetOutcome(std::move(outcome));
      ARROW_RETURN_NOT_OK(Resize(set, name, read::BytesOf(set.positions)));
      return nullptr;
    };
    work = std::make_shared<stream::SharedWork>(std::make_unique<Attempt>(
        read::ReadPositions(deletes.file, open_, set->positions, KeepCount(reading)),
        std::move(on_end)));
  }
  loading.works.push_back(work);
  loading.by_position.emplace_back(&deletes, set);
}

void LoadedDeletes::RequestKeys(const format::ContentFile* data,
                                const std::vector<DeleteFile*>& files, Loading& loading) {
  auto key = read::EqualityKey(subject_.context(), files.front()->file->equality_ids);
  if (!key.ok()) {
    for (DeleteFile* one : files) one->SetOutcome({key.status()});
    return;
  }
  // A catalog's plan may have no sequence numbers. A set then serves only the same list of files.
  const bool is_sequenced = data != nullptr && data->sequence_number &&
                            std::ranges::all_of(files, [&](const DeleteFile* one) {
                              return one->file->sequence_number > data->sequence_number;
                            });
  std::string sharers = files.front()->scope;
  for (size_t i = 0; !is_sequenced && i < files.size(); ++i) sharers += '\n' + files[i]->file->path;

  const std::lock_guard lock(mutex_);
  const auto [set, name] = data != nullptr
                               ? SetFor(files, sharers)
                               : std::pair(std::make_shared<LoadedSet>(), std::string());
  for (DeleteFile* one : files) {
    std::shared_ptr<stream::SharedWork>& work = set->works[one];
    if (!work) {
      const int64_t number = is_sequenced ? one->file->sequence_number.value_or(0) : 1;
      work = std::make_shared<stream::SharedWork>(LoadKeys(*one, number, *key, *set, name));
      set->expected_size += ExpectedBytes(*one);
    }
    loading.works.push_back(work);
  }
  loading.by_key.push_back(
      {set, *std::move(key), is_sequenced ? data->sequence_number.value_or(0) : 0});
}

// A set only grows, so one that would pass its room is left to the data files that hold it.
std::pair<std::shared_ptr<LoadedSet>, std::string> LoadedDeletes::SetFor(
    const std::vector<DeleteFile*>& files, const std::string& scope) {
  while (true) {
    const auto generation = generations_.find(scope);
    const std::string name =
        fmt::format("keys {} {}", generation == generations_.end() ? 0 : generation->second, scope);
    const auto set = sets_.GetOrMake(name, [] { return std::make_shared<LoadedSet>(); });
    int64_t lacking = 0;
    size_t held = 0;
    for (const DeleteFile* one : files) {
      held += set->works.count(one);
      lacking += set->works.contains(one) ? 0 : ExpectedBytes(*one);
    }
    const int64_t room =
        subject_.execution.memory->limit() / 2 - std::max(set->size, set->expected_size);
    if (held == set->works.size() || lacking <= std::max<int64_t>(room, 0)) return {set, name};
    ++generations_[scope];
  }
}

// The keys join the set only once the whole file has proved sound, so that a damaged file cannot
// make rows look deleted.
stream::UnitPtr LoadedDeletes::LoadKeys(DeleteFile& deletes, int64_t sequence_number,
                                        const std::vector<read::FieldPath>& key, LoadedSet& set,
                                        const std::string& name) {
  auto reading = std::make_shared<Reading>();
  reading->memory = runtime::Reservation(subject_.execution.memory, ExpectedBytes(deletes));
  auto on_keys = [this, reading](KeyMatcher::Keys keys) {
    for (const read::ArrayPtr& part : keys) reading->key_bytes += read::BytesHeld(*part);
    reading->memory.Resize(std::max(reading->memory.bytes(), reading->key_bytes));
    reading->keys.push_back(std::move(keys));
    return read::CheckDeletesFit(reading->key_bytes, subject_.execution.memory->limit());
  };
  auto on_end = [this, &deletes, &set, name, sequence_number,
                 reading](Outcome outcome) -> Result<std::shared_ptr<void>> {
    outcome.rows = reading->count;
    // A set with no name is for no data file.
    if (!name.empty() && IsSound(*deletes.file, outcome, subject_.context())) {
      set.keys.AddFile(reading->keys, sequence_number, deletes.matched);
    }
    deletes.SetOutcome(std::move(outcome));
    *reading = {};
    ARROW_RETURN_NOT_OK(Resize(set, name, set.keys.bytes()));
    return nullptr;
  };
  return std::make_unique<Attempt>(read::ReadKeys(deletes.file, key, subject_.context(), open_,
                                                  std::move(on_keys), KeepCount(reading)),
                                   std::move(on_end));
}

// A matcher keeps about twice as much for each key as a scan's table does.
int64_t LoadedDeletes::ExpectedBytes(const DeleteFile& deletes) const {
  return 2 *
         read::ExpectedKeyBytes(deletes.file->record_count, subject_.execution.memory->limit() / 2);
}

Status LoadedDeletes::Resize(LoadedSet& set, const std::string& name, int64_t bytes) {
  subject_.execution.recorder->Add(&Metrics::delete_files_loaded);
  ARROW_RETURN_NOT_OK(read::CheckDeletesFit(bytes, subject_.execution.memory->limit()));
  const std::lock_guard lock(mutex_);
  set.size = std::max(set.size, bytes);
  set.memory = runtime::Reservation();
  set.memory = runtime::Reservation(subject_.execution.memory, set.size);
  sets_.Reweigh(name);
  return Status::OK();
}

}  // namespace calve::check
