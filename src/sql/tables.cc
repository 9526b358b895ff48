#include "sql/tables.h"

#include <arrow/type.h>
#include <arrow/util/string.h>

#include <array>

#include "calve/plan.h"

namespace calve::sql {
namespace {

using arrow::Result;
using arrow::internal::AsciiToLower;

constexpr std::array kMetadataColumns = {"_file",      "_pos",    "_spec_id",
                                         "_partition", "_row_id", "_last_updated_sequence_number"};

Result<arrow::FieldVector> MetadataFields(const Table& table, ScanOptions options,
                                          const arrow::Schema& columns) {
  options.columns.emplace();
  for (const char* name : kMetadataColumns) {
    if (columns.GetFieldIndex(name) < 0) options.columns->emplace_back(name);
  }
  ARROW_ASSIGN_OR_RAISE(const Scan scan, table.NewScan(options));
  return scan.schema()->fields();
}

Result<std::shared_ptr<const Source>> MakeSource(const Result<Table>& opened,
                                                 const ScanOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const Table table, opened);
  ARROW_ASSIGN_OR_RAISE(const Scan scan, table.NewScan(options));
  ARROW_ASSIGN_OR_RAISE(arrow::FieldVector fields, MetadataFields(table, options, *scan.schema()));
  const arrow::FieldVector& columns = scan.schema()->fields();
  fields.insert(fields.begin(), columns.begin(), columns.end());
  // A failure is left for the scan to report, if it needs the manifest at fault.
  auto rows = std::async(std::launch::async,
                         [scan] { return EstimateSize(scan).ValueOr(ScanSize{}).rows; });
  return std::make_shared<const Source>(
      Source{options, table, std::move(fields), columns.size(), std::move(rows)});
}

}  // namespace

Tables::Tables(Runtime runtime, const SqlOptions& options)
    : runtime_(std::move(runtime)), storage_(options.storage), prune_(options.prune) {
  for (const auto& [name, location] : options.tables) given_[AsciiToLower(name)] = location;
}

void Tables::BeginStatement() {
  const std::scoped_lock lock(mutex_);
  sources_.clear();
  if (tables_.empty()) return;
  unchanging_ = std::exchange(tables_, {});
  std::erase_if(unchanging_, [](const auto& entry) {
    const Result<Table>& table = entry.second.get();
    return !table.ok() || table->metadata_location() != entry.first;
  });
}

bool Tables::IsGiven(const std::string& name) const { return given_.contains(AsciiToLower(name)); }

std::string Tables::LocationOf(const std::string& name) const {
  const auto given = given_.find(AsciiToLower(name));
  return given == given_.end() ? name : given->second;
}

std::shared_future<Result<Table>> Tables::Open(const std::string& name) {
  const std::string location = LocationOf(name);
  const std::scoped_lock lock(mutex_);
  if (auto known = unchanging_.extract(location)) tables_.insert(std::move(known));
  auto& table = tables_[location];
  if (!table.valid()) {
    table = std::async(std::launch::async,
                       [this, location] { return Table::Open(runtime_, location, storage_); });
  }
  return table;
}

std::shared_future<Result<std::shared_ptr<const Source>>> Tables::Choose(const std::string& name,
                                                                         const Travel& travel) {
  const ScanOptions options{.snapshot_id = travel.snapshot_id,
                            .ref = travel.ref,
                            .as_of = travel.as_of,
                            .timezone = travel.timezone,
                            .prune = prune_};
  const auto table = Open(name);
  const std::scoped_lock lock(mutex_);
  auto& source = sources_[{LocationOf(name), travel}];
  if (!source.valid()) {
    source = std::async(std::launch::async,
                        [table, options] { return MakeSource(table.get(), options); });
  }
  return source;
}

}  // namespace calve::sql
