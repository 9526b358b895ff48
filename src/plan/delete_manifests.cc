#include <algorithm>
#include <iterator>

#include "plan/manifest_stream.h"
#include "plan/plan_state.h"
#include "stream/inline_unit.h"

namespace calve::plan {
namespace {

using format::ContentFile;

// Gives no items: it fills `result`.
class DeleteManifestUnit final : public ManifestUnit {
 public:
  DeleteManifestUnit(PlanState& plan, const format::ManifestFile& manifest, bool shares_data_spec,
                     std::shared_ptr<DeleteFiles> result)
      : ManifestUnit(plan.SourceOf(manifest), plan.execution),
        plan_(plan),
        shares_data_spec_(shares_data_spec),
        result_(std::move(result)) {}

 private:
  Result<bool> Visit(ManifestReader& reader) override {
    if (!pruner_) pruner_.emplace(plan_.pruner, reader);
    ARROW_ASSIGN_OR_RAISE(const bool needed, LoadIfNeeded(reader, *pruner_));
    if (!needed) return false;
    result_->files.push_back(std::make_shared<const ContentFile>(reader.Copy()));
    bytes_ += FootprintOf(*result_->files.back());
    return false;
  }

  std::optional<stream::Item> TakeItem(const ManifestReader* ended) override {
    if (ended != nullptr) result_->memory = runtime::Reservation(execution().memory, bytes_);
    return std::nullopt;
  }

  Result<bool> LoadIfNeeded(ManifestReader& reader, EntryPruner& pruner) const {
    ARROW_ASSIGN_OR_RAISE(const bool in_reach, pruner.PartitionMightMatch());
    if (!in_reach && shares_data_spec_) return false;
    ARROW_RETURN_NOT_OK(reader.LoadRest());
    LoadMetricsForMatching(reader);
    if (reader.file().content == format::Content::kPositionDeletes) {
      return in_reach || NamesItsDataFile(reader.file());
    }
    return in_reach && pruner.KeysMightMatch();
  }

  PlanState& plan_;
  const bool shares_data_spec_;
  const std::shared_ptr<DeleteFiles> result_;
  std::optional<EntryPruner> pruner_;
  int64_t bytes_ = 0;
};

// Each unit fills one of `parts`.
std::vector<stream::UnitPtr> DeleteManifestUnits(PlanState& plan,
                                                 std::vector<std::shared_ptr<DeleteFiles>>& parts) {
  std::vector<stream::UnitPtr> units;
  const std::optional<int32_t> data_spec = OnlyDataSpec(plan.request.manifests);
  for (const format::ManifestFile& manifest : plan.request.manifests) {
    if (!manifest.holds_deletes) continue;
    parts.push_back(std::make_shared<DeleteFiles>());
    units.push_back(std::make_unique<DeleteManifestUnit>(
        plan, manifest, data_spec && data_spec == manifest.spec_id, parts.back()));
  }
  return units;
}

// Stands between the data manifests and the delete manifests, so that each waits for one thing.
class IndexUnit final : public stream::Unit {
 public:
  explicit IndexUnit(PlanState& plan) : plan_(plan) {}

  Result<stream::Step> Advance(std::vector<io::ReadResult> /*fetched*/) override {
    if (parts_.empty()) return ReadManifests();
    const auto timer = plan_.execution.Time(&Metrics::time_elapsed_planning);
    std::vector<format::ContentFilePtr> files;
    for (const std::shared_ptr<DeleteFiles>& part : parts_) {
      std::ranges::move(part->files, std::back_inserter(files));
      plan_.deletes_memory.push_back(std::move(part->memory));
    }
    ARROW_ASSIGN_OR_RAISE(plan_.deletes,
                          DeleteIndex::Make(std::move(files), plan_.request.context));
    plan_.deletes_memory.emplace_back(plan_.execution.memory, plan_.deletes->bytes());
    return stream::Done{};
  }

  const std::string& name() const override { return name_; }

 private:
  stream::Wait ReadManifests() {
    stream::Wait wait;
    for (stream::UnitPtr& unit : DeleteManifestUnits(plan_, parts_)) {
      wait.shared.push_back(std::make_shared<stream::SharedWork>(
          std::make_unique<stream::InlineUnit>(std::move(unit))));
    }
    return wait;
  }

  PlanState& plan_;
  const std::string name_ = "delete manifests";
  std::vector<std::shared_ptr<DeleteFiles>> parts_;
};

}  // namespace

std::shared_ptr<stream::SharedWork> IndexDeletes(PlanState& plan) {
  if (std::ranges::none_of(plan.request.manifests, &format::ManifestFile::holds_deletes)) {
    return nullptr;
  }
  return std::make_shared<stream::SharedWork>(std::make_unique<IndexUnit>(plan));
}

Result<std::vector<std::shared_ptr<DeleteFiles>>> ListDeleteFiles(PlanState& plan,
                                                                  const std::stop_token& stop) {
  std::vector<std::shared_ptr<DeleteFiles>> parts;
  ManifestStream<void> stream(DeleteManifestUnits(plan, parts), plan.execution,
                              {.threads = std::max(plan.request.threads, 1), .stop = stop});
  ARROW_RETURN_NOT_OK(stream.Next());
  return parts;
}

}  // namespace calve::plan
