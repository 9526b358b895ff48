#include <array>
#include <unordered_map>

#include "inspect/manifest_walk.h"
#include "inspect/partition_column.h"

namespace calve::inspect {
namespace {

using format::ContentFile;
using enum format::TypeId;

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
Result<Rows> PartitionRows(EntryWalk& entries, const PartitionColumn& partition,
                           const format::TableMetadata& table) {
  std::vector<PartitionTotals> totals;
  std::unordered_map<std::string, size_t> places;
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const std::vector<plan::Entry> some, entries.Next());
    if (some.empty()) break;
    for (const plan::Entry& entry : some) {
      const ContentFile& file = *entry.file;
      Literal value = partition.ValueOf(file);
      std::string key;
      value.AppendKey(key);
      const auto [place, is_new] = places.try_emplace(std::move(key), totals.size());
      if (is_new) totals.push_back({std::move(value), file.spec_id});
      totals[place->second].Add(
          file, entry.snapshot_id ? table.FindSnapshot(*entry.snapshot_id) : nullptr);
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

Result<Source> PartitionsTable(const Subject& subject) {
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
  const auto open = [subject, partition](const Needed&) -> Result<NextRows> {
    ARROW_ASSIGN_OR_RAISE(const auto entries, EntryWalk::Open(subject, {}, false));
    return NextRows([entries, partition, table = subject.table] {
      return PartitionRows(*entries, partition, *table);
    });
  };
  return Source{std::move(columns), open};
}

}  // namespace calve::inspect
