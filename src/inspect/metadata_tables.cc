#include <ranges>
#include <unordered_set>

#include "format/literal_text.h"
#include "inspect/tables.h"

namespace calve::inspect {
namespace {

using format::Snapshot;
using enum format::TypeId;

// How the default spec partitions by this field, such as `day, bucket[16]`.
std::string PartitionedBy(const format::TableMetadata& table, int32_t field_id) {
  std::string text;
  const auto spec = table.specs.find(table.default_spec_id);
  if (spec == table.specs.end()) return text;
  for (const format::PartitionField& field : spec->second->fields) {
    if (field.source_id != field_id || field.transform.kind == format::Transform::Kind::kVoid) {
      continue;
    }
    text += (text.empty() ? "" : ", ") + field.transform.ToString();
  }
  return text;
}

void AddFields(const Subject& subject, const std::vector<format::Field>& fields, Rows& rows) {
  for (const format::Field& field : fields) {
    const format::Type& type = *field.type;
    const auto text_of = [&](const Literal& value) {
      return value.is_null() ? value : Cell(format::LiteralToText(type, value));
    };
    // The fields inside a nested type have rows of their own.
    const std::string spelled = type.ToString();
    rows.push_back({Cell(field.id), Cell(subject.choice.schema->FullName(field.id)),
                    Cell(type.is_nested() ? spelled.substr(0, spelled.find('<')) : spelled),
                    Cell(field.required), CellOrNull(PartitionedBy(*subject.table, field.id)),
                    text_of(field.initial_default), text_of(field.write_default),
                    CellOrNull(field.doc)});
    AddFields(subject, type.fields, rows);
  }
}

}  // namespace

Result<Source> SchemaTable(const Subject& subject) {
  Rows rows;
  AddFields(subject, subject.choice.schema->fields(), rows);
  return SourceOf({Column("field_id", kInt), Column("name", kString), Column("type", kString),
                   Column("required", kBoolean), Column("partitioned_by", kString),
                   Column("initial_default", kString), Column("write_default", kString),
                   Column("doc", kString)},
                  std::move(rows));
}

Result<Source> SnapshotsTable(const Subject& subject) {
  Rows rows;
  for (const Snapshot& snapshot : subject.table->snapshots) {
    std::vector<Literal> summary;
    for (const auto& [key, value] : snapshot.summary) {
      if (key != "operation") summary.insert(summary.end(), {Cell(key), Cell(value)});
    }
    rows.push_back({TimeCell(snapshot.timestamp_ms), Cell(snapshot.id), Cell(snapshot.parent_id),
                    CellOrNull(snapshot.operation), CellOrNull(snapshot.manifest_list),
                    Literal::Items(std::move(summary))});
  }
  return SourceOf({Column("committed_at", kTimestampTz), Column("snapshot_id", kLong),
                   Column("parent_id", kLong), Column("operation", kString),
                   Column("manifest_list", kString), MapColumn("summary", kString)},
                  std::move(rows));
}

Result<Source> HistoryTable(const Subject& subject) {
  const format::TableMetadata& table = *subject.table;
  const auto parent_of = [&](int64_t id) {
    const Snapshot* snapshot = table.FindSnapshot(id);
    return snapshot != nullptr ? snapshot->parent_id : std::nullopt;
  };
  std::unordered_set<int64_t> ancestors;
  std::optional<int64_t> id = table.current_snapshot_id;
  while (id && ancestors.insert(*id).second) id = parent_of(*id);

  Rows rows;
  for (const format::SnapshotLogEntry& entry : table.snapshot_log) {
    rows.push_back({TimeCell(entry.timestamp_ms), Cell(entry.snapshot_id),
                    Cell(parent_of(entry.snapshot_id)),
                    Cell(ancestors.contains(entry.snapshot_id))});
  }
  return SourceOf({Column("made_current_at", kTimestampTz), Column("snapshot_id", kLong),
                   Column("parent_id", kLong), Column("is_current_ancestor", kBoolean)},
                  std::move(rows));
}

Result<Source> MetadataLogTable(const Subject& subject) {
  const format::TableMetadata& table = *subject.table;
  ARROW_ASSIGN_OR_RAISE(std::vector<format::MetadataLogEntry> log, table.metadata_log);
  log.push_back({table.last_updated_ms, subject.metadata_location});
  Rows rows;
  for (const format::MetadataLogEntry& entry : log) {
    std::optional<int64_t> id;
    for (const format::SnapshotLogEntry& change : table.snapshot_log | std::views::reverse) {
      if (change.timestamp_ms > entry.timestamp_ms) continue;
      id = change.snapshot_id;
      break;
    }
    const Snapshot* latest = id ? table.FindSnapshot(*id) : nullptr;
    rows.push_back({TimeCell(entry.timestamp_ms), Cell(entry.file), Cell(id),
                    latest ? Cell(latest->schema_id) : Literal(),
                    latest ? Cell(latest->sequence_number) : Literal()});
  }
  return SourceOf({Column("timestamp", kTimestampTz), Column("file", kString),
                   Column("latest_snapshot_id", kLong), Column("latest_schema_id", kInt),
                   Column("latest_sequence_number", kLong)},
                  std::move(rows));
}

Result<Source> RefsTable(const Subject& subject) {
  Rows rows;
  for (const auto& [name, ref] : subject.table->refs) {
    rows.push_back({Cell(name), Literal::Bytes(ref.is_tag ? "TAG" : "BRANCH"),
                    Cell(ref.snapshot_id), Cell(ref.max_ref_age_ms),
                    Cell(ref.min_snapshots_to_keep), Cell(ref.max_snapshot_age_ms)});
  }
  return SourceOf({Column("name", kString), Column("type", kString), Column("snapshot_id", kLong),
                   Column("max_reference_age_in_ms", kLong), Column("min_snapshots_to_keep", kInt),
                   Column("max_snapshot_age_in_ms", kLong)},
                  std::move(rows));
}

Result<Source> PropertiesTable(const Subject& subject) {
  Rows rows;
  for (const auto& [key, value] : subject.table->properties) {
    rows.push_back({Cell(key), Cell(value)});
  }
  return SourceOf({Column("key", kString), Column("value", kString)}, std::move(rows));
}

}  // namespace calve::inspect
