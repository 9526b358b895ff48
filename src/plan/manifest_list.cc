#include "plan/manifest_list.h"

#include <array>
#include <unordered_set>

#include "avro/container.h"
#include "avro/projection.h"
#include "plan/manifest_stream.h"
#include "plan/manifest_unit.h"
#include "plan/snapshot_totals.h"

namespace calve::plan {
namespace {

using avro::Slot;
using avro::Wanted;
using format::ManifestFile;
using Manifests = std::vector<ManifestFile>;
using enum Wanted::Shape;

enum ListField : uint8_t {
  kPath,
  kLength,
  kSpecId,
  kContent,
  kSequenceNumber,
  kAddedSnapshotId,
  kAddedFiles,
  kExistingFiles,
  kDeletedFiles,
  kAddedRows,
  kExistingRows,
  kPartitions,
  kKeyMetadata,
  kFirstRowId,
};

constexpr auto kListFields = std::to_array<Wanted>({
    {500, "manifest_path", kBytes, true},
    {501, "manifest_length"},
    {502, "partition_spec_id"},
    {517, "content"},
    {515, "sequence_number"},
    {503, "added_snapshot_id"},
    {504, "added_files_count", kInteger, false, "added_data_files_count"},
    {505, "existing_files_count", kInteger, false, "existing_data_files_count"},
    {506, "deleted_files_count", kInteger, false, "deleted_data_files_count"},
    {512, "added_rows_count"},
    {513, "existing_rows_count"},
    {507, "partitions", kEncoded},
    {519, "key_metadata", kBytes},
    {520, "first_row_id"},
});

constexpr auto kSummaryFields = std::to_array<Wanted>({
    {509, "contains_null"},
    {518, "contains_nan"},
    {510, "lower_bound", kBytes},
    {511, "upper_bound", kBytes},
});

std::optional<int64_t> Count(const Slot& slot) {
  return slot.integer >= 0 ? slot.OptionalInteger() : std::nullopt;
}

std::optional<bool> Flag(const Slot& slot) {
  return slot ? std::optional(slot.integer != 0) : std::nullopt;
}

std::vector<format::PartitionSummary> ReadSummaries(const avro::Projection& projection,
                                                    const Slot& array) {
  std::vector<format::PartitionSummary> summaries;
  const avro::Node& element = *array.node->children[0].node;
  if (element.skip.empty()) return summaries;
  avro::Cursor cursor(array.bytes);
  cursor.ForEachItem([&] {
    std::array<Slot, kSummaryFields.size()> slots;
    if (element.Enter(cursor) != nullptr) projection.Read(cursor, slots);
    summaries.push_back(
        {Flag(slots[0]), Flag(slots[1]), slots[2].OptionalBytes(), slots[3].OptionalBytes()});
  });
  return summaries;
}

Result<ManifestFile> ToManifestFile(std::span<const Slot> slots) {
  ManifestFile manifest{.path = std::string(slots[kPath].bytes),
                        .length = Count(slots[kLength]),
                        .sequence_number = slots[kSequenceNumber].OptionalInteger().value_or(0),
                        .added_snapshot_id = slots[kAddedSnapshotId].OptionalInteger(),
                        .first_row_id = slots[kFirstRowId].OptionalInteger(),
                        .added_files = Count(slots[kAddedFiles]),
                        .existing_files = Count(slots[kExistingFiles]),
                        .deleted_files = Count(slots[kDeletedFiles]),
                        .added_rows = Count(slots[kAddedRows]),
                        .existing_rows = Count(slots[kExistingRows])};
  if (const Slot& key = slots[kKeyMetadata]; key && !key.bytes.empty())
    manifest.key_metadata = key.bytes;
  if (const Slot& spec_id = slots[kSpecId]) {
    manifest.spec_id = static_cast<int32_t>(spec_id.integer);
    if (manifest.spec_id != spec_id.integer) {
      return Status::Invalid("the spec id ", spec_id.integer, " is out of range");
    }
  }
  const int64_t content = slots[kContent].OptionalInteger().value_or(0);
  if (content != 0 && content != 1) {
    return Status::NotImplemented("manifest content ", content, " is not supported");
  }
  manifest.holds_deletes = content == 1;
  return manifest;
}

// Of any format version.
Result<Manifests> DecodeManifestList(std::string_view file) {
  ARROW_ASSIGN_OR_RAISE(const avro::Header header, avro::ReadHeader(file));
  ARROW_ASSIGN_OR_RAISE(const avro::NodePtr schema, avro::ParseSchema(header.schema));
  ARROW_ASSIGN_OR_RAISE(const auto projection, avro::Projection::Compile(*schema, kListFields));
  std::optional<avro::Projection> summary;
  if (const avro::Node* array = projection.TypeOf(kPartitions);
      array != nullptr && array->kind == avro::Kind::kArray) {
    ARROW_ASSIGN_OR_RAISE(
        summary, avro::Projection::Compile(array->children[0].node->NonNull(), kSummaryFields));
  }

  Manifests manifests;
  std::array<Slot, kListFields.size()> slots;
  avro::RecordReader records(header, file.substr(header.size));
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const bool more, records.Next());
    if (!more) return manifests;
    projection.Read(records.cursor(), slots);
    ARROW_RETURN_NOT_OK(records.Check());
    ARROW_ASSIGN_OR_RAISE(ManifestFile manifest, ToManifestFile(slots));
    if (summary && slots[kPartitions]) {
      manifest.partitions = ReadSummaries(*summary, slots[kPartitions]);
    }
    manifests.push_back(std::move(manifest));
  }
}

// Gives one item.
class ListUnit final : public WholeFileUnit {
 public:
  ListUnit(const format::Snapshot& snapshot, std::optional<std::string> key_metadata,
           const stream::Execution& execution)
      : WholeFileUnit(snapshot.manifest_list, std::nullopt, std::move(key_metadata), execution),
        snapshot_(snapshot) {}

  Result<stream::Step> Advance(std::vector<io::ReadResult> fetched) override {
    if (!snapshot_.manifest_list.empty()) return WholeFileUnit::Advance(std::move(fetched));
    if (manifests_) return Continue();
    manifests_ = std::make_shared<Manifests>();
    for (const std::string& path : snapshot_.manifests) manifests_->push_back({.path = path});
    return stream::Ready{};
  }

 private:
  Result<stream::Step> Open(std::string_view file) override {
    manifests_ = std::make_shared<Manifests>();
    ARROW_RETURN_NOT_OK(DecodeManifestList(file).Value(manifests_.get()));
    return stream::Ready{};
  }

  Result<stream::Step> Continue() override {
    if (std::exchange(is_given_, true)) return stream::Done{};
    return stream::Item{manifests_};
  }

  const format::Snapshot& snapshot_;
  std::shared_ptr<Manifests> manifests_;
  bool is_given_ = false;
};

Result<std::unique_ptr<ManifestStream<Manifests>>> ReadLists(
    const std::vector<const format::Snapshot*>& snapshots, const stream::Execution& execution,
    const std::stop_token& stop) {
  std::vector<stream::UnitPtr> units;
  units.reserve(snapshots.size());
  for (const format::Snapshot* snapshot : snapshots) {
    ARROW_ASSIGN_OR_RAISE(units.emplace_back(), MakeListUnit(*snapshot, execution, stop));
  }
  return std::make_unique<ManifestStream<Manifests>>(std::move(units), execution,
                                                     ManifestStreamOptions{.stop = stop});
}

// A miscount stays in the totals of all later snapshots, while a cut is in one list alone.
Result<int64_t> InheritedMiscount(const format::TableMetadata& table,
                                  const format::Snapshot& snapshot,
                                  const stream::Execution& execution, const std::stop_token& stop) {
  if (!snapshot.parent_id) return 0;
  const format::Snapshot* parent = table.FindSnapshot(*snapshot.parent_id);
  if (parent == nullptr && table.with_history) {
    ARROW_ASSIGN_OR_RAISE(const format::TableMetadataPtr whole, table.with_history());
    return InheritedMiscount(*whole, snapshot, execution, stop);
  }
  // With the parent expired nothing can tell, and a miscount is by far the likelier.
  if (parent == nullptr) return INT64_MAX;
  ARROW_ASSIGN_OR_RAISE(const auto lists, ReadLists({parent}, execution, stop));
  const Result<std::shared_ptr<Manifests>> list = lists->Next();
  if (list.status().IsCancelled()) return list.status();
  return list.ok() ? FilesLacking(*parent, **list) : 0;
}

}  // namespace

Result<stream::UnitPtr> MakeListUnit(const format::Snapshot& snapshot,
                                     const stream::Execution& execution,
                                     const std::stop_token& stop) {
  std::optional<std::string> key_metadata;
  if (snapshot.key_id) {
    ARROW_ASSIGN_OR_RAISE(key_metadata, execution.keys->OfList(*snapshot.key_id, stop));
  }
  return std::make_unique<ListUnit>(snapshot, std::move(key_metadata), execution);
}

Status CheckList(const format::Snapshot& snapshot, const Manifests& manifests,
                 const format::TableMetadata* totals_of, const stream::Execution& execution,
                 const std::stop_token& stop) {
  if (snapshot.manifest_list.empty()) return Status::OK();
  const int64_t added = SummaryTotal(snapshot, "added-data-files").value_or(0);
  if (manifests.empty() && added > 0) {
    return Status::Invalid("the manifest list is truncated: it is empty, though snapshot ",
                           snapshot.id, " added ", added, " data files");
  }
  if (totals_of == nullptr || CheckListIsWhole(snapshot, manifests, 0).ok()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const int64_t inherited,
                        InheritedMiscount(*totals_of, snapshot, execution, stop));
  return CheckListIsWhole(snapshot, manifests, inherited);
}

Result<Manifests> ListManifests(const std::vector<const format::Snapshot*>& snapshots,
                                ListOptions options, const stream::Execution& execution,
                                const std::stop_token& stop) {
  ARROW_ASSIGN_OR_RAISE(const auto lists, ReadLists(snapshots, execution, stop));
  Manifests all;
  std::unordered_set<std::string> seen;
  for (const format::Snapshot* snapshot : snapshots) {
    ARROW_ASSIGN_OR_RAISE(const std::shared_ptr<Manifests> list, lists->Next());
    ARROW_RETURN_NOT_OK(Within(snapshot->manifest_list,
                               CheckList(*snapshot, *list, options.totals_of, execution, stop)));
    const bool is_contradicted = options.totals_of && HasOtherRowCount(*snapshot, *list);
    for (ManifestFile& manifest : *list) {
      const bool is_own = manifest.added_snapshot_id.value_or(snapshot->id) == snapshot->id;
      if (options.only_added && !(is_own && seen.insert(manifest.path).second)) continue;
      if (is_contradicted) manifest.added_rows = ManifestFile::kContradicted;
      all.push_back(std::move(manifest));
    }
  }
  return all;
}

}  // namespace calve::plan
