#include "calve/inspect.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "inspect/tables.h"
#include "scan/state.h"

namespace calve {
namespace {

struct MetadataTable {
  std::string_view name;
  Result<inspect::TableReader> (*open)(const inspect::Subject&);
};

constexpr auto kTables = std::to_array<MetadataTable>({
    {"schema", inspect::SchemaTable},
    {"snapshots", inspect::SnapshotsTable},
    {"history", inspect::HistoryTable},
    {"refs", inspect::RefsTable},
    {"manifests", inspect::ManifestsTable},
    {"files", inspect::FilesTable},
    {"partitions", inspect::PartitionsTable},
    {"properties", inspect::PropertiesTable},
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
    const scan::TableState& state = table.state();
    const ScanOptions choosing{.snapshot_id = options.snapshot_id,
                               .ref = options.ref,
                               .as_of = options.as_of,
                               .timezone = options.timezone};
    ARROW_ASSIGN_OR_RAISE(plan::SnapshotChoice choice,
                          plan::ChooseSnapshot(*state.loaded.metadata, choosing));
    return found->open({state.loaded.metadata, std::move(choice), {state.resources, state.store}});
  });
}

}  // namespace calve
