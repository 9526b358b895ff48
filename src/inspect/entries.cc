#include "inspect/entries.h"

#include "plan/delete_index.h"
#include "plan/manifest_list.h"
#include "plan/manifest_reader.h"
#include "plan/whole_file_unit.h"

namespace calve::inspect {

class Entries::Unit final : public plan::WholeFileUnit {
 public:
  Unit(Entries& owner, const format::ManifestFile& manifest, const stream::Execution& execution)
      : WholeFileUnit(manifest.path, manifest.length, execution),
        owner_(owner),
        manifest_(manifest) {}

 private:
  static constexpr size_t kEntriesPerItem = 1024;

  Result<stream::Step> Open(std::string_view file) override {
    ARROW_ASSIGN_OR_RAISE(reader_, plan::ManifestReader::Open(file, manifest_, owner_.table_->specs,
                                                              owner_.programs_));
    return stream::Ready{};
  }

  Result<stream::Step> Continue() override {
    auto entries = std::make_shared<std::vector<Entry>>();
    int64_t bytes = 0;
    while (entries->size() < kEntriesPerItem) {
      ARROW_ASSIGN_OR_RAISE(const bool more, reader_->Next());
      if (!more) break;
      ARROW_RETURN_NOT_OK(reader_->LoadRest());
      if (owner_.with_metrics_) reader_->LoadAllMetrics();
      entries->push_back({reader_->Copy(), reader_->SnapshotId()});
      bytes += plan::FootprintOf(reader_->file());
    }
    if (entries->empty()) return stream::Done{};
    return stream::Item{std::move(entries), 0, bytes};
  }

  Entries& owner_;
  const format::ManifestFile& manifest_;
  std::unique_ptr<plan::ManifestReader> reader_;
};

Result<std::vector<format::ManifestFile>> ManifestsOf(const Subject& subject) {
  if (subject.choice.snapshot == nullptr) return std::vector<format::ManifestFile>();
  // These tables are how a summary that contradicts its list is looked into.
  return plan::ListManifests({subject.choice.snapshot}, {.trust_totals = false}, subject.execution);
}

Result<std::shared_ptr<Entries>> Entries::Open(const Subject& subject, bool with_metrics) {
  auto entries = std::make_shared<Entries>();
  entries->table_ = subject.table;
  entries->with_metrics_ = with_metrics;
  ARROW_ASSIGN_OR_RAISE(entries->manifests_, ManifestsOf(subject));
  std::vector<stream::UnitPtr> units;
  for (const format::ManifestFile& manifest : entries->manifests_) {
    units.push_back(std::make_unique<Unit>(*entries, manifest, subject.execution));
  }
  entries->stream_ = std::make_unique<plan::ManifestStream<std::vector<Entry>>>(
      std::move(units), subject.execution,
      plan::ManifestStreamOptions{.threads = subject.execution.resources->threads});
  return entries;
}

Result<std::vector<Entry>> Entries::Next() {
  ARROW_ASSIGN_OR_RAISE(const auto entries, stream_->Next());
  return entries ? std::move(*entries) : std::vector<Entry>();
}

}  // namespace calve::inspect
