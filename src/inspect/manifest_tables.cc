#include <algorithm>
#include <array>
#include <unordered_map>

#include "format/metadata_columns.h"
#include "inspect/tables.h"
#include "plan/manifest_list.h"
#include "plan/manifest_stream.h"
#include "plan/manifest_unit.h"

namespace calve::inspect {
namespace {

using format::ColumnMetrics;
using format::ContentFile;
using format::ManifestFile;
using enum format::TypeId;

Result<std::vector<ManifestFile>> ManifestsOf(const Subject& subject) {
  if (subject.choice.snapshot == nullptr) return std::vector<ManifestFile>();
  // These tables are how a summary that contradicts its list is looked into.
  return plan::ListManifests({subject.choice.snapshot}, {}, subject.execution);
}

// The live data and delete files of the chosen snapshot, in order. Not thread-safe.
class Entries {
 public:
  static Result<std::shared_ptr<Entries>> Open(const Subject& subject, bool with_metrics) {
    auto entries = std::make_shared<Entries>();
    entries->table_ = subject.table;
    ARROW_ASSIGN_OR_RAISE(entries->manifests_, ManifestsOf(subject));
    std::vector<stream::UnitPtr> units;
    for (const ManifestFile& manifest : entries->manifests_) {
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

  // The next few, and none at the end.
  Result<std::vector<plan::Entry>> Next() {
    while (true) {
      ARROW_ASSIGN_OR_RAISE(const auto some, stream_->Next());
      if (!some) return std::vector<plan::Entry>();
      for (const plan::Entry& entry : some->entries) ARROW_RETURN_NOT_OK(entry.fault);
      if (!some->entries.empty()) return std::move(some->entries);
    }
  }

 private:
  format::TableMetadataPtr table_;
  std::vector<ManifestFile> manifests_;
  plan::EntryPrograms programs_;
  // Last, since its units refer to the rest.
  std::unique_ptr<plan::ManifestStream<plan::Entries>> stream_;
};

Literal Summaries(const ManifestFile& manifest, const format::SpecsById& specs) {
  const auto spec = manifest.spec_id ? specs.find(*manifest.spec_id) : specs.end();
  std::vector<Literal> summaries;
  for (const format::PartitionSummary& summary : manifest.partitions) {
    const bool is_typed = spec != specs.end() && summaries.size() < spec->second->fields.size();
    const format::Type* type =
        is_typed ? spec->second->fields[summaries.size()].type.get() : nullptr;
    summaries.push_back(Literal::Items({Cell(summary.contains_null), Cell(summary.contains_nan),
                                        BoundCell(type, summary.lower_bound),
                                        BoundCell(type, summary.upper_bound)}));
  }
  return Literal::Items(std::move(summaries));
}

// The `partition` column: one struct for every spec. As in Java, a table that was never partitioned
// has none.
class PartitionColumn {
 public:
  explicit PartitionColumn(const format::SpecsById& specs)
      : specs_(specs), type_(format::UnifiedPartitionType(specs)) {}

  Literal ValueOf(const ContentFile& file) const {
    std::vector<Literal> values(type_->fields.size());
    const std::vector<format::PartitionField>& fields = specs_.at(file.spec_id)->fields;
    for (size_t i = 0; i < fields.size(); ++i) {
      const auto place = std::ranges::find(
          type_->fields, int64_t{fields[i].field_id} + format::kPartitionFieldIdOffset,
          &format::Field::id);
      if (place == type_->fields.end() || *place->type != *fields[i].type) continue;
      values[place - type_->fields.begin()] = file.partition[i];
    }
    return Literal::Items(std::move(values));
  }

  void InsertInto(Columns& columns, int place) const {
    if (exists()) columns.insert(columns.begin() + place, Column("partition", type_));
  }
  void InsertInto(Row& row, int place, Literal value) const {
    if (exists()) row.insert(row.begin() + place, std::move(value));
  }

 private:
  bool exists() const { return !type_->fields.empty(); }

  format::SpecsById specs_;
  format::TypePtr type_;
};

// Names and types for the ids in a file's metrics.
class MetricColumns {
 public:
  struct Described {
    Literal name;
    const format::Type* type = nullptr;
  };

  explicit MetricColumns(const Subject& subject)
      : table_(subject.table), schema_(subject.choice.schema) {
    known_[format::kDeletePathColumnId] = {Literal::Bytes("file_path"), path_type_.get()};
    known_[format::kDeletePosColumnId] = {Literal::Bytes("pos"), pos_type_.get()};
  }

  // A dropped column goes by its id, since another may have taken its name.
  const Described& Describe(int32_t id) {
    const auto [place, is_new] = known_.try_emplace(id);
    if (!is_new) return place->second;
    const format::SchemaPtr newest = table_->FindSchemaWithField(id);
    return place->second = {Cell(schema_->Find(id) ? schema_->FullName(id) : std::to_string(id)),
                            newest ? newest->Find(id)->type.get() : nullptr};
  }

  template <typename Value>
  Literal MapOf(const ContentFile& file, std::optional<Value> ColumnMetrics::* member) {
    std::vector<Literal> items;
    for (const ColumnMetrics& column : file.metrics) {
      if (!(column.*member)) continue;
      const Described& described = Describe(column.field_id);
      items.push_back(described.name);
      if constexpr (std::is_same_v<Value, int64_t>) {
        items.push_back(Cell(column.*member));
      } else {
        items.push_back(BoundCell(described.type, column.*member));
      }
    }
    return Literal::Items(std::move(items));
  }

 private:
  format::TableMetadataPtr table_;
  format::SchemaPtr schema_;
  format::TypePtr path_type_ = format::Primitive(kString);
  format::TypePtr pos_type_ = format::Primitive(kLong);
  std::unordered_map<int32_t, Described> known_;
};

template <typename Integer>
Literal ListCell(const std::vector<Integer>& values) {
  std::vector<Literal> items;
  items.reserve(values.size());
  for (const Integer value : values) items.push_back(Cell(value));
  return items.empty() ? Literal() : Literal::Items(std::move(items));
}

Row FileRow(const ContentFile& file, MetricColumns& metrics) {
  // In the order of `FileFormat`.
  constexpr std::array kFormats = {"PARQUET", "ORC", "AVRO", "PUFFIN"};
  return {Cell(static_cast<int32_t>(file.content)),
          Cell(file.path),
          Literal::Bytes(kFormats[static_cast<size_t>(file.format)]),
          Cell(file.spec_id),
          Cell(file.record_count),
          Cell(file.file_size),
          metrics.MapOf(file, &ColumnMetrics::size),
          metrics.MapOf(file, &ColumnMetrics::value_count),
          metrics.MapOf(file, &ColumnMetrics::null_count),
          metrics.MapOf(file, &ColumnMetrics::nan_count),
          metrics.MapOf(file, &ColumnMetrics::lower_bound),
          metrics.MapOf(file, &ColumnMetrics::upper_bound),
          ListCell(file.split_offsets),
          ListCell(file.equality_ids),
          Cell(file.sort_order_id),
          Cell(file.first_row_id),
          Cell(file.referenced_data_file),
          Cell(file.content_offset),
          Cell(file.content_size),
          Cell(file.sequence_number)};
}

Columns FileColumns() {
  return {Column("content", kInt),
          Column("file_path", kString),
          Column("file_format", kString),
          Column("spec_id", kInt),
          Column("record_count", kLong),
          Column("file_size_in_bytes", kLong),
          MapColumn("column_sizes", kLong),
          MapColumn("value_counts", kLong),
          MapColumn("null_value_counts", kLong),
          MapColumn("nan_value_counts", kLong),
          MapColumn("lower_bounds", kString),
          MapColumn("upper_bounds", kString),
          ListColumn("split_offsets", format::Primitive(kLong)),
          ListColumn("equality_ids", format::Primitive(kInt)),
          Column("sort_order_id", kInt),
          Column("first_row_id", kLong),
          Column("referenced_data_file", kString),
          Column("content_offset", kLong),
          Column("content_size_in_bytes", kLong),
          Column("sequence_number", kLong)};
}

struct PartitionTotals {
  Literal partition;
  int32_t spec_id = 0;
  /// Each by `Content`.
  std::array<int64_t, 3> records = {};
  std::array<int64_t, 3> files = {};
  int64_t data_bytes = 0;
  const format::Snapshot* last_update = nullptr;

  void Add(const ContentFile& file, const format::Snapshot* added_by) {
    const auto content = static_cast<size_t>(file.content);
    ++files[content];
    format::AddRecorded(records[content], file.record_count);
    if (file.content == format::Content::kData) format::AddRecorded(data_bytes, file.file_size);
    if (added_by && (!last_update || added_by->timestamp_ms > last_update->timestamp_ms)) {
      last_update = added_by;
      spec_id = file.spec_id;
    }
  }

  Row ToRow() const {
    return {Cell(spec_id),
            Cell(records[0]),
            Cell(files[0]),
            Cell(data_bytes),
            Cell(records[1]),
            Cell(files[1]),
            Cell(records[2]),
            Cell(files[2]),
            last_update ? TimeCell(last_update->timestamp_ms) : Literal(),
            last_update ? Cell(last_update->id) : Literal()};
  }
};

// Of the entries that are left, so that a second call gives none.
Result<Rows> PartitionRows(Entries& entries, const PartitionColumn& partition,
                           const format::TableMetadata& table) {
  std::vector<PartitionTotals> totals;
  std::unordered_map<std::string, size_t> places;
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const std::vector<plan::Entry> some, entries.Next());
    if (some.empty()) break;
    for (const auto& [described, snapshot_id, fault] : some) {
      const format::ContentFile& file = *described;
      Literal value = partition.ValueOf(file);
      std::string key;
      value.AppendKey(key);
      const auto [place, is_new] = places.try_emplace(std::move(key), totals.size());
      if (is_new) totals.push_back({std::move(value), file.spec_id});
      totals[place->second].Add(file, snapshot_id ? table.FindSnapshot(*snapshot_id) : nullptr);
    }
  }
  Rows rows;
  for (const PartitionTotals& total : totals) {
    rows.push_back(total.ToRow());
    partition.InsertInto(rows.back(), 0, total.partition);
  }
  return rows;
}

}  // namespace

Result<TableReader> ManifestsTable(const Subject& subject) {
  ARROW_ASSIGN_OR_RAISE(const std::vector<ManifestFile> manifests, ManifestsOf(subject));
  Rows rows;
  for (const ManifestFile& manifest : manifests) {
    Row row = {Cell(manifest.holds_deletes ? 1 : 0), Cell(manifest.path), Cell(manifest.length),
               Cell(manifest.spec_id), Cell(manifest.added_snapshot_id)};
    for (const bool of_deletes : {false, true}) {
      for (const auto& count :
           {manifest.added_files, manifest.existing_files, manifest.deleted_files}) {
        row.push_back(of_deletes == manifest.holds_deletes ? Cell(count) : Cell(0));
      }
    }
    row.push_back(Summaries(manifest, subject.table->specs));
    rows.push_back(std::move(row));
  }
  const format::TypePtr summary =
      format::StructType({Column("contains_null", kBoolean), Column("contains_nan", kBoolean),
                          Column("lower_bound", kString), Column("upper_bound", kString)});
  return MakeReader(
      {Column("content", kInt), Column("path", kString), Column("length", kLong),
       Column("partition_spec_id", kInt), Column("added_snapshot_id", kLong),
       Column("added_data_files_count", kInt), Column("existing_data_files_count", kInt),
       Column("deleted_data_files_count", kInt), Column("added_delete_files_count", kInt),
       Column("existing_delete_files_count", kInt), Column("deleted_delete_files_count", kInt),
       ListColumn("partition_summaries", summary)},
      std::move(rows));
}

Result<TableReader> FilesTable(const Subject& subject) {
  static constexpr int kPartitionPlace = 4;
  ARROW_ASSIGN_OR_RAISE(const auto entries, Entries::Open(subject, true));
  const PartitionColumn partition(subject.table->specs);
  Columns columns = FileColumns();
  partition.InsertInto(columns, kPartitionPlace);
  auto next = [entries, partition, metrics = MetricColumns(subject)]() mutable -> Result<Rows> {
    ARROW_ASSIGN_OR_RAISE(const std::vector<plan::Entry> some, entries->Next());
    Rows rows;
    for (const plan::Entry& entry : some) {
      rows.push_back(FileRow(*entry.file, metrics));
      partition.InsertInto(rows.back(), kPartitionPlace, partition.ValueOf(*entry.file));
    }
    return rows;
  };
  return MakeReader(std::move(columns), std::move(next));
}

Result<TableReader> PartitionsTable(const Subject& subject) {
  ARROW_ASSIGN_OR_RAISE(const auto entries, Entries::Open(subject, false));
  const PartitionColumn partition(subject.table->specs);
  Columns columns = {Column("spec_id", kInt),
                     Column("record_count", kLong),
                     Column("file_count", kInt),
                     Column("total_data_file_size_in_bytes", kLong),
                     Column("position_delete_record_count", kLong),
                     Column("position_delete_file_count", kInt),
                     Column("equality_delete_record_count", kLong),
                     Column("equality_delete_file_count", kInt),
                     Column("last_updated_at", kTimestampTz),
                     Column("last_updated_snapshot_id", kLong)};
  partition.InsertInto(columns, 0);
  return MakeReader(std::move(columns), [entries, partition, table = subject.table] {
    return PartitionRows(*entries, partition, *table);
  });
}

}  // namespace calve::inspect
