#include "check/manifest_entries.h"

#include "plan/delete_index.h"
#include "plan/manifest_list.h"
#include "plan/manifest_reader.h"
#include "plan/plan_state.h"
#include "plan/whole_file_unit.h"

namespace calve::check {
namespace {

using format::ManifestFile;

constexpr size_t kEntriesPerPart = 1024;

class ListUnit final : public plan::WholeFileUnit {
 public:
  ListUnit(const std::string& path, const stream::Execution& execution,
           std::vector<ManifestFile>& listed)
      : WholeFileUnit(path, std::nullopt, execution), listed_(listed) {}

 private:
  Result<stream::Step> Open(std::string_view file) override {
    ARROW_ASSIGN_OR_RAISE(listed_, plan::DecodeManifestList(file));
    return stream::Done{};
  }

  std::vector<ManifestFile>& listed_;
};

Result<Outcome> FetchList(const Subject& subject, std::vector<ManifestFile>& listed) {
  const format::Snapshot& snapshot = *subject.request.choice.snapshot;
  if (snapshot.key_id) {
    return Outcome{
        Status::NotImplemented("the manifest list is encrypted, which is not supported")};
  }
  std::vector<stream::UnitPtr> units;
  units.push_back(std::make_unique<Attempt>(
      std::make_unique<ListUnit>(snapshot.manifest_list, subject.execution, listed),
      [](Outcome outcome) { return std::make_shared<Outcome>(std::move(outcome)); }));
  plan::ManifestStream<Outcome> stream(std::move(units), subject.execution, {.stop = subject.stop});
  ARROW_ASSIGN_OR_RAISE(const std::shared_ptr<Outcome> outcome, stream.Next());
  return *outcome;
}

}  // namespace

Result<bool> ReadManifestList(const Subject& subject, Report& report,
                              std::vector<ManifestFile>& manifests) {
  const format::Snapshot& snapshot = *subject.request.choice.snapshot;
  if (snapshot.manifest_list.empty()) {
    for (const std::string& path : snapshot.manifests) manifests.push_back({.path = path});
    return true;
  }
  ARROW_ASSIGN_OR_RAISE(const Outcome outcome, FetchList(subject, manifests));
  ARROW_RETURN_NOT_OK(report.AddList(snapshot.manifest_list, outcome));
  if (!outcome.failure.ok()) return false;
  const Status whole =
      plan::CheckListIsWhole(snapshot, manifests, subject.context().trust_record_counts);
  if (!whole.ok()) report.AddCutList(snapshot.manifest_list, whole);
  return whole.ok();
}

class ManifestEntries::Unit final : public plan::WholeFileUnit {
 public:
  Unit(ManifestEntries& owner, const ManifestFile& manifest)
      : WholeFileUnit(manifest.path, manifest.length, owner.subject_.execution),
        owner_(owner),
        manifest_(manifest) {}

 private:
  Result<stream::Step> Open(std::string_view file) override {
    ARROW_ASSIGN_OR_RAISE(
        reader_, plan::ManifestReader::Open(file, manifest_, owner_.subject_.context().specs,
                                            owner_.programs_));
    execution().recorder->Add(&Metrics::manifests_read);
    return stream::Ready{};
  }

  // The entries before a fault are given first, so that it does not hide theirs.
  Result<stream::Step> Continue() override {
    auto part = std::make_shared<Part>();
    int64_t bytes = 0;
    while (!end_ && part->entries.size() < kEntriesPerPart) {
      const Result<bool> more = reader_->Next();
      if (more.ValueOr(false)) {
        part->entries.push_back(Load());
        bytes += plan::FootprintOf(reader_->file());
      } else {
        end_ = more.status();
      }
    }
    if (!part->entries.empty()) return stream::Item{std::move(part), 0, bytes};
    ARROW_RETURN_NOT_OK(end_.value_or(Status::OK()));
    return stream::Done{};
  }

  Entry Load() {
    Status fault = reader_->LoadRest();
    const format::ContentFile& file = reader_->file();
    if (file.content == format::Content::kData) {
      reader_->LoadMetrics(owner_.key_ids_);
    } else {
      plan::LoadMetricsForMatching(*reader_);
    }
    format::ContentFile copy = reader_->Copy();
    // The reader may still hold the partition of the entry before.
    if (!fault.ok()) copy.partition.clear();
    return {std::make_shared<const format::ContentFile>(std::move(copy)), std::move(fault)};
  }

  ManifestEntries& owner_;
  const ManifestFile& manifest_;
  std::unique_ptr<plan::ManifestReader> reader_;
  std::optional<Status> end_;
};

ManifestEntries::ManifestEntries(const Subject& subject, Report& report,
                                 const std::vector<ManifestFile>& manifests, bool of_deletes,
                                 std::vector<int32_t> key_ids)
    : subject_(subject), report_(report), key_ids_(std::move(key_ids)) {
  std::vector<stream::UnitPtr> units;
  for (const ManifestFile& manifest : manifests) {
    if (manifest.holds_deletes != of_deletes) continue;
    units.push_back(std::make_unique<Attempt>(
        std::make_unique<Unit>(*this, manifest), [&manifest](Outcome outcome) {
          return std::make_shared<Part>(Part{.ended = &manifest, .outcome = std::move(outcome)});
        }));
  }
  stream_ = std::make_unique<plan::ManifestStream<Part>>(
      std::move(units), subject.execution,
      plan::ManifestStreamOptions{.threads = subject.request.threads, .stop = subject.stop});
}

Result<std::optional<Entry>> ManifestEntries::Next() {
  while (part_ && next_ == part_->entries.size()) {
    ARROW_ASSIGN_OR_RAISE(part_, stream_->Next());
    next_ = 0;
    if (!part_ || part_->ended == nullptr) continue;
    is_whole_ = is_whole_ && part_->outcome.failure.ok();
    ARROW_RETURN_NOT_OK(report_.AddManifest(*part_->ended, part_->outcome));
  }
  if (!part_) return std::nullopt;
  return std::move(part_->entries[next_++]);
}

}  // namespace calve::check
