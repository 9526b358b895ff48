#include "calve/inspect.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "inspect/selection.h"
#include "inspect/tables.h"
#include "scan/state.h"

namespace calve {
namespace {

using inspect::EntryChoice;
using enum inspect::Span;

struct MetadataTable {
  std::string_view name;
  Result<inspect::Source> (*describe)(const inspect::Subject&);
};

template <inspect::Span kSpan>
Result<inspect::Source> OfManifests(const inspect::Subject& subject) {
  return inspect::ManifestsTable(subject, kSpan);
}

template <EntryChoice kChoice>
Result<inspect::Source> OfFiles(const inspect::Subject& subject) {
  return inspect::FilesTable(subject, kChoice);
}

constexpr auto kTables = std::to_array<MetadataTable>({
    {"summary", inspect::SummaryTable},
    {"schema", inspect::SchemaTable},
    {"snapshots", inspect::SnapshotsTable},
    {"history", inspect::HistoryTable},
    {"metadata_log_entries", inspect::MetadataLogTable},
    {"refs", inspect::RefsTable},
    {"properties", inspect::PropertiesTable},
    {"partitions", inspect::PartitionsTable},
    {"manifests", OfManifests<kChosenSnapshot>},
    {"files", OfFiles<EntryChoice{}>},
    {"data_files", OfFiles<EntryChoice{.of_deletes = false}>},
    {"delete_files", OfFiles<EntryChoice{.of_data = false}>},
    {"entries", OfFiles<EntryChoice{.includes_deleted = true}>},
    {"all_manifests", OfManifests<kAllSnapshots>},
    {"all_files", OfFiles<EntryChoice{.span = kAllSnapshots}>},
    {"all_data_files", OfFiles<EntryChoice{.span = kAllSnapshots, .of_deletes = false}>},
    {"all_delete_files", OfFiles<EntryChoice{.span = kAllSnapshots, .of_data = false}>},
    {"all_entries", OfFiles<EntryChoice{.span = kAllSnapshots, .includes_deleted = true}>},
});

}  // namespace

std::vector<std::string> MetadataTableNames() {
  std::vector<std::string> names;
  names.reserve(kTables.size());
  for (const MetadataTable& table : kTables) names.emplace_back(table.name);
  return names;
}

Result<inspect::TableReader> Inspect(const Table& table, std::string_view name,
                                     const InspectOptions& options) {
  const auto* found = std::ranges::find(kTables, name, &MetadataTable::name);
  if (found == kTables.end()) {
    return Status::Invalid(fmt::format("there is no metadata table '{}'; there are {}", name,
                                       fmt::join(MetadataTableNames(), ", ")));
  }
  return Guarded([&]() -> Result<inspect::TableReader> {
    ARROW_ASSIGN_OR_RAISE(const Table whole, scan::WithHistory(table));
    const scan::TableState& state = whole.state();
    const ScanOptions choosing{.columns = options.columns,
                               .filter = options.filter,
                               .limit = options.limit,
                               .snapshot_id = options.snapshot_id,
                               .ref = options.ref,
                               .as_of = options.as_of,
                               .timezone = options.timezone};
    ARROW_ASSIGN_OR_RAISE(plan::SnapshotChoice choice,
                          plan::ChooseSnapshot(*state.loaded.metadata, choosing));
    ARROW_ASSIGN_OR_RAISE(
        inspect::Source source,
        found->describe({state.loaded.metadata, state.loaded.metadata_location, std::move(choice),
                         state.NewExecution(), options.limit.has_value()}));
    return inspect::ReadSelected(std::move(source), choosing);
  });
}

}  // namespace calve
