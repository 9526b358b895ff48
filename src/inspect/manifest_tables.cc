#include "inspect/manifest_walk.h"

namespace calve::inspect {
namespace {

using format::ManifestFile;
using enum format::TypeId;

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

Row ManifestRow(const ManifestFile& manifest, const format::SpecsById& specs) {
  Row row = {Cell(manifest.holds_deletes ? 1 : 0), Cell(manifest.path), Cell(manifest.length),
             Cell(manifest.spec_id), Cell(manifest.added_snapshot_id)};
  for (const bool of_deletes : {false, true}) {
    for (const auto& count :
         {manifest.added_files, manifest.existing_files, manifest.deleted_files}) {
      row.push_back(of_deletes == manifest.holds_deletes ? Cell(count) : Cell(0));
    }
  }
  row.push_back(Summaries(manifest, specs));
  return row;
}

Columns ManifestColumns() {
  const format::TypePtr summary =
      format::StructType({Column("contains_null", kBoolean), Column("contains_nan", kBoolean),
                          Column("lower_bound", kString), Column("upper_bound", kString)});
  return {Column("content", kInt),
          Column("path", kString),
          Column("length", kLong),
          Column("partition_spec_id", kInt),
          Column("added_snapshot_id", kLong),
          Column("added_data_files_count", kInt),
          Column("existing_data_files_count", kInt),
          Column("deleted_data_files_count", kInt),
          Column("added_delete_files_count", kInt),
          Column("existing_delete_files_count", kInt),
          Column("deleted_delete_files_count", kInt),
          ListColumn("partition_summaries", summary)};
}

}  // namespace

Source ManifestsTable(const Subject& subject, Span span) {
  Columns columns = ManifestColumns();
  if (span == Span::kAllSnapshots) columns.push_back(Column("reference_snapshot_id", kLong));
  const auto open = [subject, span](const Needed&) -> Result<NextRows> {
    return NextRows([lists = std::make_shared<ListWalk>(subject, span), table = subject.table,
                     span]() -> Result<Rows> {
      ARROW_ASSIGN_OR_RAISE(const ListWalk::List list, lists->Next());
      Rows rows;
      for (const ManifestFile& manifest : list.manifests) {
        rows.push_back(ManifestRow(manifest, table->specs));
        if (span == Span::kAllSnapshots) rows.back().push_back(Cell(list.snapshot_id));
      }
      return rows;
    });
  };
  return {std::move(columns), open};
}

}  // namespace calve::inspect
