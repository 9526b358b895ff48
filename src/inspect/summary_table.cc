#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "expr/column_name.h"
#include "inspect/tables.h"

namespace calve::inspect {
namespace {

// Such as `id` or `bucket[4](id)`. A column that no schema has goes by its id.
std::string TermText(const Subject& subject, const format::Transform& transform,
                     int32_t source_id) {
  const format::SchemaPtr schema = subject.choice.schema->Find(source_id) != nullptr
                                       ? subject.choice.schema
                                       : subject.table->FindSchemaWithField(source_id);
  const std::string name =
      schema ? expr::QuotedName(source_id, *schema) : fmt::format("#{}", source_id);
  return transform == format::Transform() ? name
                                          : fmt::format("{}({})", transform.ToString(), name);
}

std::string ListText(const std::vector<std::string>& items) {
  return fmt::to_string(fmt::join(items, ", "));
}

std::string SpecText(const Subject& subject, const format::PartitionSpec& spec) {
  std::vector<std::string> terms;
  for (const format::PartitionField& field : spec.fields) {
    if (field.transform.kind == format::Transform::Kind::kVoid) continue;
    terms.push_back(TermText(subject, field.transform, field.source_id));
  }
  return ListText(terms);
}

std::string OrderText(const Subject& subject, const std::vector<format::SortField>& fields) {
  std::vector<std::string> terms;
  terms.reserve(fields.size());
  for (const format::SortField& field : fields) {
    terms.push_back(
        fmt::format("{} {} nulls {}", TermText(subject, field.transform, field.source_id),
                    field.descending ? "desc" : "asc", field.nulls_first ? "first" : "last"));
  }
  return ListText(terms);
}

class SummaryRows {
 public:
  void Add(const std::string& key, const std::string& value) {
    rows_.push_back({Cell(key), CellOrNull(value)});
  }
  void Add(const std::string& key, int64_t value) { Add(key, std::to_string(value)); }

  void AddLayout(const Subject& subject) {
    const format::TableMetadata& table = *subject.table;
    const format::Schema& schema = *subject.choice.schema;
    Add("schema_id", schema.schema_id());
    Add("columns", std::ssize(schema.fields()));
    std::vector<std::string> keys;
    for (const int32_t id : schema.identifier_field_ids()) {
      keys.push_back(TermText(subject, {}, id));
    }
    Add("identifier_fields", ListText(keys));
    Add("partition_spec_id", table.default_spec_id);
    Add("partition_spec", SpecText(subject, *table.specs.at(table.default_spec_id)));
    for (const auto& [id, spec] : table.specs) {
      if (id == table.default_spec_id) continue;
      Add(fmt::format("partition_spec.{}", id), SpecText(subject, *spec));
    }
  }

  void AddSortOrders(const Subject& subject) {
    const format::TableMetadata& table = *subject.table;
    if (!table.sort_orders.ok()) {
      return Add("sort_order", "unreadable: " + table.sort_orders.status().message());
    }
    const auto current = table.sort_orders->find(table.default_sort_order_id);
    Add("sort_order_id", table.default_sort_order_id);
    Add("sort_order",
        current == table.sort_orders->end() ? "" : OrderText(subject, current->second));
    for (const auto& [id, fields] : *table.sort_orders) {
      if (id == table.default_sort_order_id) continue;
      Add(fmt::format("sort_order.{}", id), OrderText(subject, fields));
    }
  }

  void AddSnapshot(const format::Snapshot* snapshot) {
    Add("snapshot_id", snapshot ? std::to_string(snapshot->id) : "");
    Add("committed_at", snapshot ? TimeText(snapshot->timestamp_ms) : "");
    Add("operation", snapshot ? snapshot->operation : "");
    for (std::string key :
         {"total-records", "total-data-files", "total-delete-files", "total-files-size"}) {
      const std::string total =
          snapshot && snapshot->summary.contains(key) ? snapshot->summary.at(key) : "";
      std::ranges::replace(key, '-', '_');
      Add(key, total);
    }
  }

  Rows Take() { return std::move(rows_); }

 private:
  Rows rows_;
};

}  // namespace

Result<Source> SummaryTable(const Subject& subject) {
  const format::TableMetadata& table = *subject.table;
  SummaryRows rows;
  rows.Add("format_version", table.format_version);
  rows.Add("uuid", table.uuid);
  rows.Add("location", table.location);
  rows.Add("metadata_file", subject.metadata_location);
  rows.Add("last_updated_at", TimeText(table.last_updated_ms));
  rows.AddLayout(subject);
  rows.AddSortOrders(subject);
  rows.Add("snapshots", std::ssize(table.snapshots));
  rows.AddSnapshot(subject.choice.snapshot);
  return SourceOf(
      {Column("key", format::TypeId::kString), Column("value", format::TypeId::kString)},
      rows.Take());
}

}  // namespace calve::inspect
