#include "plan/manifest_reader.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "expr/bounds.h"

namespace calve::plan {
namespace {

using avro::Cursor;
using avro::Kind;
using avro::Node;
using avro::Slot;
using format::ColumnMetrics;
using format::Content;
using format::FileFormat;

bool IsInteger(const Node& node) { return node.kind == Kind::kInt || node.kind == Kind::kLong; }

Result<int32_t> SpecIdInHeader(const avro::Header& header) {
  const std::string_view text = header.Find("partition-spec-id").value_or("0");
  if (const std::optional<int32_t> id = ParseNumber<int32_t>(text)) return *id;
  return Status::Invalid("the header's partition-spec-id '", text, "' is not a number");
}

Result<FileFormat> ParseFormat(std::string_view name) {
  const auto lower = [](char letter) { return std::tolower(static_cast<uint8_t>(letter)); };
  for (size_t i = 0; i < format::kFormatNames.size(); ++i) {
    if (std::ranges::equal(name, format::kFormatNames[i], {}, lower))
      return static_cast<FileFormat>(i);
  }
  return Status::NotImplemented("the file format '", name, "' is not supported");
}

template <typename T>
bool ReadIntegers(const Slot& array, std::vector<T>& values) {
  values.clear();
  if (!array) return true;
  Cursor cursor(array.bytes);
  if (array.node->kind != Kind::kArray) cursor.Fail();
  cursor.ForEachItem([&] {
    const Node* element = array.node->children[0].node->Enter(cursor);
    if (element == nullptr || !IsInteger(*element)) return cursor.Fail();
    values.push_back(static_cast<T>(sizeof(T) == sizeof(int32_t) ? cursor.Int() : cursor.Long()));
  });
  return !cursor.failed();
}

// Calls `take(field_id, value)` until it returns false. A map of another shape tells nothing.
template <typename Value, typename Take>
void ForEachMetric(const Slot& map, const Take& take) {
  constexpr bool kIsCount = std::is_same_v<Value, int64_t>;
  if (!map || map.node->kind != Kind::kArray) return;
  const Node& element = *map.node->children[0].node;
  const Node& pair = element.NonNull();
  if (pair.kind != Kind::kRecord || pair.children.size() != 2) return;
  const Node& key = *pair.children[0].node;
  const Node& value = *pair.children[1].node;
  if (!IsInteger(key.NonNull()) || pair.children[0].name == "value") return;
  if (kIsCount ? !IsInteger(value.NonNull()) : value.NonNull().kind != Kind::kBytes) return;

  Cursor cursor(map.bytes);
  cursor.ForEachItem([&] {
    if (element.Enter(cursor) == nullptr) return;
    if (key.Enter(cursor) == nullptr) return cursor.Fail();
    const int32_t field_id = cursor.Int();
    if (value.Enter(cursor) == nullptr) return;
    if constexpr (kIsCount) {
      if (!take(field_id, cursor.Long())) cursor.Fail();
    } else {
      if (!take(field_id, cursor.Bytes())) cursor.Fail();
    }
  });
}

// Sets one member of each of `metrics`, which are sorted by field id.
template <typename Value, typename Member>
void LoadMetric(const Slot& map, std::optional<Member> ColumnMetrics::* member,
                std::vector<ColumnMetrics>& metrics) {
  for (ColumnMetrics& column : metrics) (column.*member).reset();
  size_t missing = metrics.size();
  ForEachMetric<Value>(map, [&](int32_t field_id, Value value) {
    if constexpr (std::is_same_v<Value, int64_t>) {
      if (value < 0) return true;
    }
    const auto found = std::ranges::lower_bound(metrics, field_id, {}, &ColumnMetrics::field_id);
    if (found == metrics.end() || found->field_id != field_id || (*found).*member) return true;
    ((*found).*member).emplace(value);
    return --missing > 0;
  });
}

}  // namespace

Result<format::PartitionSpecPtr> FindSpec(const format::SpecsById& specs, int32_t spec_id,
                                          std::string_view manifest_path) {
  if (const auto found = specs.find(spec_id); found != specs.end()) return found->second;
  return Status::Invalid(manifest_path, ": the manifest has partition spec ", spec_id,
                         ", which the table's metadata lacks");
}

Result<std::unique_ptr<ManifestReader>> ManifestReader::Open(std::string_view bytes,
                                                             const format::ManifestFile& manifest,
                                                             const format::SpecsById& specs,
                                                             EntryPrograms& programs) {
  ARROW_ASSIGN_OR_RAISE(const avro::Header header, avro::ReadHeader(bytes));
  ARROW_ASSIGN_OR_RAISE(const int32_t spec_id,
                        manifest.spec_id ? *manifest.spec_id : SpecIdInHeader(header));
  ARROW_ASSIGN_OR_RAISE(auto spec, FindSpec(specs, spec_id, manifest.path));
  ARROW_ASSIGN_OR_RAISE(const EntryProgram* program, programs.Get(header.schema, *spec));
  return std::unique_ptr<ManifestReader>(
      new ManifestReader(bytes, header, manifest, std::move(spec), *program));
}

ManifestReader::ManifestReader(std::string_view bytes, const avro::Header& header,
                               const format::ManifestFile& manifest, format::PartitionSpecPtr spec,
                               const EntryProgram& program)
    : manifest_(manifest),
      spec_(std::move(spec)),
      program_(program),
      true_length_(static_cast<int64_t>(bytes.size())),
      records_(header, bytes.substr(header.size)),
      next_row_id_(manifest.first_row_id) {
  file_.spec_id = spec_->spec_id;
}

Result<bool> ManifestReader::Next() {
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const bool more, records_.Next());
    if (!more) {
      ARROW_RETURN_NOT_OK(CheckComplete());
      return false;
    }
    program_.projection.Read(records_.cursor(), slots_);
    ARROW_RETURN_NOT_OK(records_.Check());
    ++entries_;
    if (slots_[kStatus].integer == static_cast<int64_t>(EntryStatus::kDeleted) &&
        !includes_deleted_)
      continue;
    ARROW_RETURN_NOT_OK(Inherit());
    return true;
  }
}

Status ManifestReader::Inherit() {
  const auto invalid = [&](const auto&... problem) {
    return Status::Invalid("the entry of ", slots_[kPath].bytes, " has ", problem...);
  };
  if (const int64_t code = slots_[kStatus].integer;
      code < 0 || code > static_cast<int64_t>(EntryStatus::kDeleted)) {
    return invalid("the unknown status ", code);
  }
  const bool is_live = status() != EntryStatus::kDeleted;
  const int64_t content = slots_[kContent].OptionalInteger().value_or(0);
  if (content < 0 || content > static_cast<int64_t>(Content::kEqualityDeletes) ||
      (content != 0) != manifest_.holds_deletes) {
    return invalid("content ", content, ", in a manifest of ",
                   manifest_.holds_deletes ? "delete files" : "data files");
  }
  file_.content = static_cast<Content>(content);
  file_.record_count = slots_[kRecordCount].integer;
  if (is_live && __builtin_add_overflow(rows_, file_.record_count, &rows_)) rows_ = -1;
  file_.file_size = slots_[kFileSize].integer;
  // Writers hold -1 for "not yet assigned", and may store it.
  const int64_t sequence_number = slots_[kSequenceNumber].OptionalInteger().value_or(-1);
  file_.sequence_number = sequence_number >= 0 ? sequence_number : manifest_.sequence_number;

  file_.first_row_id = slots_[kFirstRowId].OptionalInteger();
  if (is_live && next_row_id_ && !file_.first_row_id && !manifest_.holds_deletes) {
    file_.first_row_id = next_row_id_;
    if (__builtin_add_overflow(*next_row_id_, file_.record_count, &*next_row_id_)) {
      return invalid("row ids out of range");
    }
  }
  return Status::OK();
}

// A cut between two blocks leaves a valid Avro file. Neither witness is enough alone: rewritten
// copies have stale lengths, and some writers get the counts wrong.
Status ManifestReader::CheckComplete() const {
  if (!manifest_.length || true_length_ >= *manifest_.length) return Status::OK();
  format::Int128 listed = manifest_.added_files.value_or(0);
  listed += manifest_.existing_files.value_or(0);
  listed += manifest_.deleted_files.value_or(0);
  if (entries_ >= listed) return Status::OK();
  return Status::Invalid("the manifest is truncated: it has ", entries_, " entries in ",
                         true_length_, " bytes, and its list records ",
                         static_cast<int64_t>(listed), " in ", *manifest_.length);
}

bool ManifestReader::ContradictsItsList() const {
  if (manifest_.added_rows.value_or(0) == format::ManifestFile::kContradicted) return true;
  const std::optional<format::FilesAndRows> listed = manifest_.Live();
  return listed && listed->rows != rows_;
}

std::optional<int64_t> ManifestReader::FileSequenceNumber() const {
  const int64_t recorded = slots_[kFileSequenceNumber].OptionalInteger().value_or(-1);
  if (recorded >= 0) return recorded;
  if (IsAdded() || manifest_.sequence_number == 0) return manifest_.sequence_number;
  return std::nullopt;
}

std::optional<int64_t> ManifestReader::SnapshotId() const {
  return slots_[kSnapshotId] ? slots_[kSnapshotId].integer : manifest_.added_snapshot_id;
}

std::string_view ManifestReader::EncodedPartition() const {
  return slots_[kPartition] ? slots_[kPartition].bytes : "";
}

ValueRange ManifestReader::RangeOf(int32_t field_id, const format::Type& type) const {
  const auto limit = [&](EntryProgram::Field map) {
    std::optional<std::string_view> bytes;
    ForEachMetric<std::string_view>(slots_[map], [&](int32_t id, std::string_view value) {
      if (id == field_id) bytes = value;
      return !bytes;
    });
    return bytes;
  };
  auto [lower, upper] = expr::RecordedLimits(type, limit(kLowerBounds), limit(kUpperBounds));
  return ValueRange::Recorded(std::move(lower), std::move(upper));
}

bool ManifestReader::ContradictsItsCount(const format::Schema& schema) const {
  bool contradicts = false;
  ForEachMetric<int64_t>(slots_[kValueCounts], [&](int32_t id, int64_t values) {
    const auto column = std::ranges::find(schema.fields(), id, &format::Field::id);
    if (values < 0 || column == schema.fields().end() || column->type->is_nested()) return true;
    contradicts = values != file_.record_count;
    return false;
  });
  return contradicts;
}

Status ManifestReader::LoadPartition() {
  return program_.partition.Read(EncodedPartition(), file_.partition);
}

void ManifestReader::LoadMetrics(std::span<const int32_t> field_ids) {
  std::vector<ColumnMetrics>& metrics = file_.metrics;
  metrics.resize(field_ids.size());
  if (metrics.empty()) return;
  for (size_t i = 0; i < metrics.size(); ++i) metrics[i].field_id = field_ids[i];
  // The number of row groups decides whether the bounds of a uuid can be trusted.
  if (!ReadIntegers(slots_[kSplitOffsets], file_.split_offsets)) file_.split_offsets.clear();
  LoadMetric<int64_t>(slots_[kColumnSizes], &ColumnMetrics::size, metrics);
  LoadMetric<int64_t>(slots_[kValueCounts], &ColumnMetrics::value_count, metrics);
  LoadMetric<int64_t>(slots_[kNullCounts], &ColumnMetrics::null_count, metrics);
  LoadMetric<int64_t>(slots_[kNanCounts], &ColumnMetrics::nan_count, metrics);
  LoadMetric<std::string_view>(slots_[kLowerBounds], &ColumnMetrics::lower_bound, metrics);
  LoadMetric<std::string_view>(slots_[kUpperBounds], &ColumnMetrics::upper_bound, metrics);
}

void ManifestReader::LoadAllMetrics() {
  std::vector<int32_t> ids;
  const auto note = [&](int32_t field_id, auto /*value*/) {
    ids.push_back(field_id);
    return true;
  };
  for (const auto counts : {kColumnSizes, kValueCounts, kNullCounts, kNanCounts}) {
    ForEachMetric<int64_t>(slots_[counts], note);
  }
  for (const auto bounds : {kLowerBounds, kUpperBounds}) {
    ForEachMetric<std::string_view>(slots_[bounds], note);
  }
  LoadMetrics(format::DistinctIds(std::move(ids)));
}

Status ManifestReader::LoadRest() {
  file_.path = slots_[kPath].bytes;
  file_.key_metadata = slots_[kKeyMetadata].OptionalBytes();
  if (file_.key_metadata == "") file_.key_metadata.reset();
  file_.sort_order_id = slots_[kSortOrderId].OptionalInteger();
  file_.referenced_data_file = slots_[kReferencedDataFile].OptionalBytes();
  if (file_.referenced_data_file == "") file_.referenced_data_file.reset();
  file_.content_offset = slots_[kContentOffset].OptionalInteger();
  file_.content_size = slots_[kContentSize].OptionalInteger();
  const Status status = [&] {
    ARROW_ASSIGN_OR_RAISE(file_.format, ParseFormat(slots_[kFormat].bytes));
    if (!ReadIntegers(slots_[kSplitOffsets], file_.split_offsets) ||
        !ReadIntegers(slots_[kEqualityIds], file_.equality_ids)) {
      return Status::Invalid("split_offsets or equality_ids is not a list of integers");
    }
    return LoadPartition();
  }();
  return status.ok() ? status : Within(file_.path, status);
}

format::ContentFile ManifestReader::Copy() const {
  format::ContentFile copy = file_;
  std::erase_if(copy.metrics, [](const ColumnMetrics& column) {
    return column == ColumnMetrics{.field_id = column.field_id};
  });
  return copy;
}

}  // namespace calve::plan
