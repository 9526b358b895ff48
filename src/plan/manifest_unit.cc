#include "plan/manifest_unit.h"

#include <arrow/buffer.h>

#include <utility>

#include "plan/delete_index.h"

namespace calve::plan {
namespace {

// Bounds the time of a step, and so the wait for a cancellation.
constexpr int64_t kMaxEntriesPerStep = 16384;
constexpr size_t kEntriesPerItem = 1024;

class EntriesUnit final : public ManifestUnit {
 public:
  EntriesUnit(const ManifestSource& source, stream::Execution execution,
              std::function<void(ManifestReader&)> load_metrics)
      : ManifestUnit(source, std::move(execution)), load_metrics_(std::move(load_metrics)) {}

 private:
  Result<bool> Visit(ManifestReader& reader) override {
    Status fault = reader.LoadRest();
    load_metrics_(reader);
    format::ContentFile file = reader.Copy();
    // The reader may still hold the partition of the entry before.
    if (!fault.ok()) file.partition.clear();
    bytes_ += FootprintOf(file);
    gathered_.entries.push_back({std::make_shared<const format::ContentFile>(std::move(file)),
                                 reader.SnapshotId(), std::move(fault), reader.status(),
                                 reader.FileSequenceNumber()});
    return gathered_.entries.size() >= kEntriesPerItem;
  }

  std::optional<stream::Item> TakeItem(const ManifestReader* ended) override {
    if (ended != nullptr && ended->ContradictsItsList()) gathered_.unlisted_rows = ended->rows();
    return stream::Item{std::make_shared<Entries>(std::exchange(gathered_, {})), 0,
                        std::exchange(bytes_, 0)};
  }

  const std::function<void(ManifestReader&)> load_metrics_;
  Entries gathered_;
  int64_t bytes_ = 0;
};

}  // namespace

WholeFileUnit::WholeFileUnit(const std::string& uri, std::optional<int64_t> recorded_size,
                             std::optional<std::string> key_metadata, stream::Execution execution,
                             std::shared_ptr<stream::SharedWork> also)
    : execution_(std::move(execution)),
      bytes_(uri, recorded_size.value_or(0), execution_.store->Hints(uri), /*edition=*/""),
      key_metadata_(std::move(key_metadata)),
      also_(std::move(also)) {}

Result<stream::Step> WholeFileUnit::Advance(std::vector<io::ReadResult> fetched) {
  if (file_) {
    const auto timer = execution_.Time(&Metrics::time_elapsed_planning);
    return Continue();
  }
  if (key_metadata_) {
    ARROW_ASSIGN_OR_RAISE(auto key, execution_.keys->OfFile(std::exchange(key_metadata_, {})));
    if (!key) return encryption::HasNoKey();
    bytes_.DecryptWith(std::move(key), execution_.memory);
  }
  bytes_.Add(std::move(fetched));
  if (std::optional<stream::Wait> wait = bytes_.WantAll()) {
    if (also_) wait->shared.push_back(also_);
    wait->cacheable = true;
    return std::move(*wait);
  }
  ARROW_ASSIGN_OR_RAISE(file_, bytes_.Get({0, bytes_.size()}));
  const auto timer = execution_.Time(&Metrics::time_elapsed_planning);
  return Open(std::string_view(*file_));
}

ManifestUnit::ManifestUnit(const ManifestSource& source, stream::Execution execution,
                           std::shared_ptr<stream::SharedWork> also)
    : WholeFileUnit(source.manifest.path, source.manifest.length, source.manifest.key_metadata,
                    std::move(execution), std::move(also)),
      source_(source) {}

Result<stream::Step> ManifestUnit::Open(std::string_view file) {
  ARROW_ASSIGN_OR_RAISE(
      reader_, ManifestReader::Open(file, source_.manifest, source_.specs, source_.programs));
  if (source_.includes_deleted) reader_->IncludeDeleted();
  execution().recorder->Add(&Metrics::manifests_read);
  return stream::Ready{};
}

Result<bool> ManifestUnit::Walk() {
  for (int64_t i = 0; i < kMaxEntriesPerStep; ++i) {
    ARROW_ASSIGN_OR_RAISE(const bool more, reader_->Next());
    if (!more) return true;
    ARROW_ASSIGN_OR_RAISE(const bool is_enough, Visit(*reader_));
    if (is_enough) break;
  }
  return false;
}

Result<stream::Step> ManifestUnit::Continue() {
  if (end_) {
    ARROW_RETURN_NOT_OK(*end_);
    return stream::Done{};
  }
  const Result<bool> has_ended = Walk();
  if (has_ended.ValueOr(true)) end_ = has_ended.status();
  std::optional<stream::Item> item = TakeItem(has_ended.ValueOr(false) ? reader_.get() : nullptr);
  if (item) return std::move(*item);
  return stream::Ready{};
}

stream::UnitPtr MakeEntriesUnit(const ManifestSource& source, stream::Execution execution,
                                std::function<void(ManifestReader&)> load_metrics) {
  return std::make_unique<EntriesUnit>(source, std::move(execution), std::move(load_metrics));
}

}  // namespace calve::plan
