#include <array>
#include <unordered_map>

#include "inspect/manifest_walk.h"
#include "inspect/partition_column.h"
#include "inspect/readable_metrics.h"

namespace calve::inspect {
namespace {

using format::ColumnMetrics;
using format::ContentFile;
using enum format::TypeId;

constexpr int kPartitionPlace = 4;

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
          Cell(file.content_size)};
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
          Column("content_size_in_bytes", kLong)};
}

// Makes a row of an entry: the file's own cells, or with `nests_file` the entry's around them.
class EntryRows {
 public:
  EntryRows(const Subject& subject, bool nests_file)
      : nests_file_(nests_file),
        partition_(subject.table->specs),
        metrics_(subject),
        readable_(*subject.choice.schema) {}

  Columns columns() const {
    Columns columns = FileColumns();
    partition_.InsertInto(columns, kPartitionPlace);
    if (nests_file_) {
      columns = {Column("status", kInt), Column("snapshot_id", kLong),
                 Column("sequence_number", kLong), Column("file_sequence_number", kLong),
                 Column("data_file", format::StructType(std::move(columns)))};
    } else {
      columns.push_back(Column("sequence_number", kLong));
    }
    if (!readable_.empty()) columns.push_back(Column("readable_metrics", readable_.type()));
    return columns;
  }

  Row RowOf(const plan::Entry& entry, bool with_readable) {
    const ContentFile& file = *entry.file;
    Row row = FileRow(file, metrics_);
    partition_.InsertInto(row, kPartitionPlace, partition_.ValueOf(file));
    if (nests_file_) {
      row = {Cell(static_cast<int32_t>(entry.status)), Cell(entry.snapshot_id),
             Cell(file.sequence_number), Cell(entry.file_sequence_number),
             Literal::Items(std::move(row))};
    } else {
      row.push_back(Cell(file.sequence_number));
    }
    if (!readable_.empty()) row.push_back(with_readable ? readable_.ValueOf(file) : Literal());
    return row;
  }

 private:
  bool nests_file_;
  PartitionColumn partition_;
  MetricColumns metrics_;
  ReadableMetrics readable_;
};

// Decoding them is most of the cost of a wide table's entry.
bool NeedsMetrics(const Needed& needed) {
  const auto is_needed = [&](const format::Field& column) {
    return column.type->id == kMap && needed.contains(column.name);
  };
  return needed.contains("readable_metrics") || needed.contains("data_file") ||
         std::ranges::any_of(FileColumns(), is_needed);
}

}  // namespace

Source FilesTable(const Subject& subject, EntryChoice choice) {
  const auto maker = std::make_shared<EntryRows>(subject, choice.includes_deleted);
  const auto open = [subject, choice, maker](const Needed& needed) -> Result<NextRows> {
    ARROW_ASSIGN_OR_RAISE(const auto entries,
                          EntryWalk::Open(subject, choice, NeedsMetrics(needed)));
    return NextRows(
        [entries, maker, with_readable = needed.contains("readable_metrics")]() -> Result<Rows> {
          ARROW_ASSIGN_OR_RAISE(const std::vector<plan::Entry> some, entries->Next());
          Rows rows;
          for (const plan::Entry& entry : some) rows.push_back(maker->RowOf(entry, with_readable));
          return rows;
        });
  };
  return {maker->columns(), open};
}

}  // namespace calve::inspect
