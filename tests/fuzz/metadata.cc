#include "format/spec_json.h"
#include "harness.h"
#include "support/json.h"
#include "support/results.h"
#include "targets.h"

// The input is a metadata file.
namespace calve::fuzz {
namespace {

void CheckRoundTrip(const format::Schema& schema) {
  JsonWriter out;
  format::WriteSchema(out, schema);
  const auto document = test::Ok(JsonDocument::Parse(out.Finish()));
  Require(test::Ok(format::SchemaFromJson(document.root()))->fields() == schema.fields(),
          "a schema survives its JSON");
}

void ChooseEveryWay(const format::TableMetadata& table) {
  for (const format::Snapshot& snapshot : table.snapshots) {
    std::ignore = plan::ChooseSnapshot(table, {.snapshot_id = snapshot.id});
    std::ignore = plan::ChooseSnapshot(table, {.as_of = std::to_string(snapshot.timestamp_ms)});
    std::ignore =
        plan::ChooseSnapshot(table, {.since_snapshot_id = snapshot.id, .skip_overwrites = true});
  }
  for (const auto& [name, ref] : table.refs)
    std::ignore = plan::ChooseSnapshot(table, {.ref = name});
}

}  // namespace

Status Metadata(std::string_view input) {
  ARROW_ASSIGN_OR_RAISE(const auto table, test::ParseTableMetadata(input));
  for (const format::SchemaPtr& schema : table->schemas) CheckRoundTrip(*schema);
  ChooseEveryWay(*table);

  ARROW_ASSIGN_OR_RAISE(const plan::PlanRequest request, RequestFor(table, {}));
  const inspect::Subject subject{table, "", request.choice, ExecutionOver({})};
  for (const auto open :
       {inspect::SchemaTable, inspect::SnapshotsTable, inspect::HistoryTable,
        inspect::MetadataLogTable, inspect::RefsTable, inspect::PropertiesTable}) {
    CheckTable(open(subject));
  }
  if (table->specs.empty()) return Status::OK();
  const auto& [id, spec] = *table->specs.begin();
  const format::ContentFile file{.spec_id = id,
                                 .partition = format::PartitionValues(spec->fields.size())};
  return CheckConstants({.context = request.context,
                         .file = std::make_shared<format::ContentFile>(file),
                         .residual = expr::True()});
}

}  // namespace calve::fuzz
