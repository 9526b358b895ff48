#include "inspect/entries.h"

#include "plan/manifest_list.h"

namespace calve::inspect {

Result<std::vector<format::ManifestFile>> ManifestsOf(const Subject& subject) {
  if (subject.choice.snapshot == nullptr) return std::vector<format::ManifestFile>();
  // These tables are how a summary that contradicts its list is looked into.
  return plan::ListManifests({subject.choice.snapshot}, {}, subject.execution);
}

Result<std::shared_ptr<Entries>> Entries::Open(const Subject& subject, bool with_metrics) {
  auto entries = std::make_shared<Entries>();
  entries->table_ = subject.table;
  ARROW_ASSIGN_OR_RAISE(entries->manifests_, ManifestsOf(subject));
  std::vector<stream::UnitPtr> units;
  for (const format::ManifestFile& manifest : entries->manifests_) {
    units.push_back(plan::MakeEntriesUnit({manifest, subject.table->specs, entries->programs_},
                                          subject.execution, [=](plan::ManifestReader& reader) {
                                            if (with_metrics) reader.LoadAllMetrics();
                                          }));
  }
  entries->stream_ = std::make_unique<plan::ManifestStream<plan::Entries>>(
      std::move(units), subject.execution,
      plan::ManifestStreamOptions{.threads = subject.execution.resources->threads});
  return entries;
}

Result<std::vector<plan::Entry>> Entries::Next() {
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const auto some, stream_->Next());
    if (!some) return std::vector<plan::Entry>();
    for (const plan::Entry& entry : some->entries) ARROW_RETURN_NOT_OK(entry.fault);
    if (!some->entries.empty()) return std::move(some->entries);
  }
}

}  // namespace calve::inspect
