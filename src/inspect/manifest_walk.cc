#include "inspect/manifest_walk.h"

#include <unordered_set>

#include "plan/manifest_list.h"

namespace calve::inspect {
namespace {

template <typename T>
auto StreamOf(std::vector<stream::UnitPtr> units, const Subject& subject) {
  return std::make_unique<plan::ManifestStream<T>>(
      std::move(units), subject.execution,
      plan::ManifestStreamOptions{.threads = subject.execution.resources->threads,
                                  .deepens_gradually = subject.has_limit});
}

}  // namespace

ListWalk::ListWalk(Subject subject, Span span) : subject_(std::move(subject)) {
  if (span == Span::kAllSnapshots) {
    for (const format::Snapshot& one : subject_.table->snapshots) snapshots_.push_back(&one);
  } else if (subject_.choice.snapshot != nullptr) {
    snapshots_.push_back(subject_.choice.snapshot);
  }
}

Status ListWalk::Start() {
  std::vector<stream::UnitPtr> units;
  units.reserve(snapshots_.size());
  for (const format::Snapshot* one : snapshots_) {
    ARROW_ASSIGN_OR_RAISE(units.emplace_back(), plan::MakeListUnit(*one, subject_.execution, {}));
  }
  stream_ = StreamOf<std::vector<format::ManifestFile>>(std::move(units), subject_);
  return Status::OK();
}

Result<ListWalk::List> ListWalk::Next() {
  if (!stream_) ARROW_RETURN_NOT_OK(Start());
  while (next_ < snapshots_.size()) {
    const format::Snapshot& snapshot = *snapshots_[next_++];
    ARROW_ASSIGN_OR_RAISE(const auto manifests, stream_->Next());
    // Not against the totals: these tables are how a summary that contradicts its list is seen.
    ARROW_RETURN_NOT_OK(
        Within(snapshot.manifest_list,
               plan::CheckList(snapshot, *manifests, nullptr, subject_.execution, {})));
    if (!manifests->empty()) return List{snapshot.id, std::move(*manifests)};
  }
  return List();
}

Result<std::shared_ptr<EntryWalk>> EntryWalk::Open(const Subject& subject, EntryChoice choice,
                                                   bool with_metrics) {
  auto walk = std::make_shared<EntryWalk>();
  walk->table_ = subject.table;
  ListWalk lists(subject, choice.span);
  std::unordered_set<std::string> seen;
  while (true) {
    ARROW_ASSIGN_OR_RAISE(ListWalk::List list, lists.Next());
    if (list.manifests.empty()) break;
    for (format::ManifestFile& manifest : list.manifests) {
      if (!(manifest.holds_deletes ? choice.of_deletes : choice.of_data)) continue;
      if (choice.span == Span::kAllSnapshots && !seen.insert(manifest.path).second) continue;
      walk->manifests_.push_back(std::move(manifest));
    }
  }
  std::vector<stream::UnitPtr> units;
  for (const format::ManifestFile& manifest : walk->manifests_) {
    units.push_back(plan::MakeEntriesUnit(
        {manifest, subject.table->specs, walk->programs_, choice.includes_deleted},
        subject.execution, [with_metrics](plan::ManifestReader& reader) {
          if (with_metrics) reader.LoadAllMetrics();
        }));
  }
  walk->stream_ = StreamOf<plan::Entries>(std::move(units), subject);
  return walk;
}

Result<std::vector<plan::Entry>> EntryWalk::Next() {
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const auto some, stream_->Next());
    if (!some) return std::vector<plan::Entry>();
    for (const plan::Entry& entry : some->entries) ARROW_RETURN_NOT_OK(entry.fault);
    if (!some->entries.empty()) return std::move(some->entries);
  }
}

}  // namespace calve::inspect
