#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "calve/options.h"
#include "catalog/shared_metadata.h"
#include "io/store.h"
#include "plan/planner.h"
#include "runtime/resources.h"

// What the layers below ask of this one. Every call blocks.
namespace calve::catalog {

/// A table's metadata, and where its files are. A plain value.
struct LoadedTable {
  std::string metadata_location;
  format::TableMetadataPtr metadata;
  /// The caller's, and one more where the table turned out to be a copy. Local targets are
  /// absolute.
  std::vector<Relocation> relocations;
};

/// Fails on a relocation with an empty side.
Result<std::vector<Relocation>> WithAbsoluteTargets(std::vector<Relocation> relocations);

/// Loads a table by its folder or its metadata file. `store` applies no relocation.
Result<LoadedTable> LoadTableByPath(const std::shared_ptr<io::Store>& store,
                                    const std::string& location, const StorageOptions& options,
                                    const SharedMetadata& shared = {});

struct OpenedTable;

/// The way to a table's later states. Thread-safe.
struct Renewal {
  using Resources = std::shared_ptr<runtime::Resources>;

  /// Whether no commit has come, as one small request tells; false where that is in doubt. `turn`
  /// counts a caller's looks from 0.
  std::function<Result<bool>(const Resources&, int64_t turn)> is_current;
  /// Unless `in_full`, it may leave out what grows with the table's age.
  std::function<Result<OpenedTable>(const Resources&, bool in_full)> reopen;
};

struct OpenedTable {
  LoadedTable loaded;
  /// The caller's, over those configured for the catalog.
  Properties properties;
  /// Applies no relocation.
  std::shared_ptr<io::Store> store;
  /// Empty for a table that was opened by its path.
  task::CatalogTable origin;
  plan::PlanElsewhere planner;
  /// The same only for the same table, reached by the same name and relocations.
  stream::CacheScope cache_scope;
  /// What its opener was told.
  std::vector<std::string> notices;
  /// Unset for a table that was opened by a metadata file.
  std::optional<Renewal> renewal;
};

/// `table` is a path, a URI, or a name in a catalog. A path that exists wins over a name.
Result<OpenedTable> OpenTable(const std::shared_ptr<runtime::Resources>& resources,
                              const std::string& table, const StorageOptions& options);

struct WorkerStore {
  /// Applies no relocation.
  std::shared_ptr<io::Store> store;
  /// As a table's, or empty where the tasks name no table.
  stream::CacheScope cache_scope;
  /// As a table's.
  Properties properties;
};

/// The store by which a worker reads tasks of this context: with the settings and credentials of
/// its catalog, where the worker's own configuration knows that one.
Result<WorkerStore> OpenWorkerStore(const std::shared_ptr<runtime::Resources>& resources,
                                    const task::ScanContext& context,
                                    const StorageOptions& options);

}  // namespace calve::catalog
