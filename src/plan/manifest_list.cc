#include "plan/manifest_list.h"

#include <array>
#include <unordered_set>

#include "avro/container.h"
#include "avro/projection.h"
#include "base/text.h"
#include "plan/manifest_reader.h"
#include "plan/manifest_stream.h"
#include "plan/whole_file_unit.h"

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
                        .existing_rows = Count(slots[kExistingRows]),
                        .encrypted = slots[kKeyMetadata] && !slots[kKeyMetadata].bytes.empty()};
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

// What a list records of its data manifests, or of its delete manifests.
struct Listed {
  int64_t files = 0;
  int64_t rows = 0;
};

std::optional<Listed> SumCounts(const Manifests& manifests, bool of_deletes) {
  Listed sum;
  for (const ManifestFile& manifest : manifests) {
    if (manifest.holds_deletes != of_deletes) continue;
    // Some writers leave every count at zero.
    if (manifest.added_files == 0 && manifest.existing_files == 0 && manifest.deleted_files <= 0) {
      return std::nullopt;
    }
    for (const auto& [count, total] : {std::pair{manifest.added_files, &sum.files},
                                       {manifest.existing_files, &sum.files},
                                       {manifest.added_rows, &sum.rows},
                                       {manifest.existing_rows, &sum.rows}}) {
      if (!count) return std::nullopt;
      AddRecorded(*total, *count);
    }
  }
  return sum;
}

// Writers keep the totals by adding to the last snapshot's, and now and then get one wrong. So both
// files and rows must be lacking.
Status CheckTotals(const format::Snapshot& snapshot, const Manifests& manifests, bool of_deletes) {
  const auto total = [&](std::string_view key) { return SummaryTotal(snapshot, key).value_or(0); };
  Listed summed{total(of_deletes ? "total-delete-files" : "total-data-files"),
                total(of_deletes ? "total-position-deletes" : "total-records")};
  if (of_deletes) AddRecorded(summed.rows, total("total-equality-deletes"));
  const std::optional<Listed> listed = SumCounts(manifests, of_deletes);
  if (!listed || listed->files >= summed.files || listed->rows >= summed.rows) return Status::OK();
  return Status::Invalid("the manifest list is truncated: it has ", listed->files,
                         of_deletes ? " delete" : " data", " files of ", listed->rows,
                         " rows, but the summary of snapshot ", snapshot.id, " records ",
                         summed.files, " of ", summed.rows,
                         "; if the summary is wrong, set read.record-counts=footer");
}

class ListUnit final : public WholeFileUnit {
 public:
  ListUnit(const format::Snapshot& snapshot, ListOptions options,
           const stream::Execution& execution)
      : WholeFileUnit(snapshot.manifest_list, std::nullopt, execution),
        snapshot_(snapshot),
        options_(options) {}

 private:
  Result<stream::Step> Open(std::string_view file) override {
    ARROW_ASSIGN_OR_RAISE(manifests_, DecodeManifestList(file));
    ARROW_RETURN_NOT_OK(CheckListIsWhole(snapshot_, *manifests_, options_.trust_totals));
    if (options_.only_added) {
      std::erase_if(*manifests_, [&](const ManifestFile& manifest) {
        return manifest.added_snapshot_id.value_or(snapshot_.id) != snapshot_.id;
      });
    }
    return stream::Ready{};
  }

  Result<stream::Step> Continue() override {
    if (!manifests_) return stream::Done{};
    return stream::Item{std::make_shared<Manifests>(*std::exchange(manifests_, std::nullopt))};
  }

  const format::Snapshot& snapshot_;
  const ListOptions options_;
  std::optional<Manifests> manifests_;
};

}  // namespace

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

std::optional<int64_t> SummaryTotal(const format::Snapshot& snapshot, std::string_view key) {
  const auto found = snapshot.summary.find(key);
  if (found == snapshot.summary.end()) return std::nullopt;
  return ParseNumber<int64_t>(found->second);
}

Status CheckListIsWhole(const format::Snapshot& snapshot, const Manifests& manifests,
                        bool trust_totals) {
  const int64_t added = SummaryTotal(snapshot, "added-data-files").value_or(0);
  if (manifests.empty() && added > 0) {
    return Status::Invalid("the manifest list is truncated: it is empty, though snapshot ",
                           snapshot.id, " added ", added, " data files");
  }
  if (!trust_totals) return Status::OK();
  return CheckTotals(snapshot, manifests, /*of_deletes=*/false) &
         CheckTotals(snapshot, manifests, /*of_deletes=*/true);
}

Result<Manifests> ListManifests(const std::vector<const format::Snapshot*>& snapshots,
                                ListOptions options, const stream::Execution& execution,
                                const std::stop_token& stop) {
  std::vector<stream::UnitPtr> units;
  for (const format::Snapshot* snapshot : snapshots) {
    if (snapshot->key_id) {
      return Status::NotImplemented(snapshot->manifest_list,
                                    ": the manifest list is encrypted, which is not supported");
    }
    if (snapshot->manifest_list.empty()) continue;
    units.push_back(std::make_unique<ListUnit>(*snapshot, options, execution));
  }
  ManifestStream<Manifests> lists(std::move(units), execution, {.stop = stop});

  Manifests all;
  std::unordered_set<std::string> seen;
  for (const format::Snapshot* snapshot : snapshots) {
    Manifests listed;
    if (snapshot->manifest_list.empty()) {
      for (const std::string& path : snapshot->manifests) listed.push_back({.path = path});
    } else {
      ARROW_ASSIGN_OR_RAISE(const std::shared_ptr<Manifests> list, lists.Next());
      listed = std::move(*list);
    }
    for (ManifestFile& manifest : listed) {
      if (options.only_added && !seen.insert(manifest.path).second) continue;
      all.push_back(std::move(manifest));
    }
  }
  return all;
}

}  // namespace calve::plan
