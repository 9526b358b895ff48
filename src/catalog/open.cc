#include "catalog/open.h"

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <mutex>
#include <utility>

#include "catalog/look.h"
#include "catalog/metadata_file.h"
#include "catalog/opened_catalog.h"
#include "catalog/rest/signed_access.h"
#include "io/relocate.h"
#include "io/uri.h"
#include "runtime/commons.h"

namespace calve::catalog {
namespace {

// Seconds for which a worker goes by what its catalog said of a table. The credentials in that are
// renewed as they expire.
constexpr double kGrantLifetime = 300;

// How a table was reached: `table` is its name in the catalog, for which credentials may be vended,
// or empty. With the settings, which stores tell the cache of, this decides what a URI gives.
std::string WayTo(const std::string& table, const std::vector<Relocation>& relocations) {
  // Catalogs, keys and files may be named by relative paths.
  std::error_code gone;
  std::vector<std::string> parts = {table, std::filesystem::current_path(gone)};
  for (const auto& [from, to] : relocations) parts.insert(parts.end(), {from, to});
  return io::Joined(parts);
}

// With no uuid, nothing tells a table from one that is made later in its place.
std::string ScopeOnDisk(const std::string& table, const std::string& uuid) {
  return uuid.empty() ? "" : io::Joined({table, uuid});
}

// Those who open a table at once share one load, as each would hold all of its metadata's text.
template <typename Open>
Result<OpenedTable> OpenTogether(const ResourcesPtr& resources, const CatalogConfig& config,
                                 const std::string& way, const std::string& path,
                                 const Open& open) {
  const SharedMetadata shared{resources->commons, io::Joined({config.Identity(), way}),
                              resources->cache != nullptr};
  const auto load = [&]() -> Result<runtime::AnyValue> {
    ARROW_ASSIGN_OR_RAISE(OpenedTable opened, open(shared));
    const std::string& uuid = opened.loaded.metadata->uuid;
    opened.cache_scope = {io::Joined({way, uuid.empty() ? opened.loaded.metadata_location : uuid}),
                          ScopeOnDisk(opened.origin.table, uuid)};
    return std::make_shared<const OpenedTable>(std::move(opened));
  };
  ARROW_ASSIGN_OR_RAISE(const runtime::AnyValue opened,
                        resources->commons->opens.Load(io::Joined({shared.scope, path}), load));
  return *std::static_pointer_cast<const OpenedTable>(opened);
}

Result<OpenedTable> OpenIn(const ResourcesPtr& resources, const CatalogConfig& config,
                           const TableName& name, const std::vector<Relocation>& relocations) {
  ARROW_ASSIGN_OR_RAISE(CatalogPtr catalog, ConnectCatalog(resources, config));
  return OpenedCatalog{resources, config, std::move(catalog)}.OpenTable(name, relocations);
}

// Connects at the first call, so that only a table that is followed holds a connection.
class KeptCatalog {
 public:
  Result<CatalogPtr> Get(const ResourcesPtr& resources, const CatalogConfig& config) {
    const std::scoped_lock lock(mutex_);
    if (!catalog_) ARROW_RETURN_NOT_OK(ConnectCatalog(resources, config).Value(&catalog_));
    return catalog_;
  }

 private:
  std::mutex mutex_;
  CatalogPtr catalog_;
};

// By default a look asks where the metadata is, which any catalog can tell.
Renewal RenewalIn(const CatalogConfig& config, const TableName& name,
                  const std::vector<Relocation>& relocations, const CatalogEntry& entry) {
  const auto is_current = [config, name, own = entry.is_current, file = entry.metadata_location,
                           is_pointer = !entry.metadata, kept = std::make_shared<KeptCatalog>()](
                              const ResourcesPtr& resources, int64_t) -> Result<bool> {
    if (own || !is_pointer) return own ? own() : false;
    ARROW_ASSIGN_OR_RAISE(const CatalogPtr catalog, kept->Get(resources, config));
    ARROW_ASSIGN_OR_RAISE(const CatalogEntry now, catalog->Load(name, {}));
    return now.metadata_location == file;
  };
  return {is_current, [=](const ResourcesPtr& resources, bool) {
            return OpenIn(resources, config, name, relocations);
          }};
}

// For files that are reached with no word from a catalog.
Result<CatalogConfig> StorageConfig(const std::string& name, const StorageOptions& options) {
  if (name.empty()) return CatalogConfig{"", io::Settings(options.properties)};
  ARROW_ASSIGN_OR_RAISE(CatalogConfig config, LoadConfig(name, options.properties));
  if (options.catalog.empty() || !config.settings.properties().empty()) return config;
  return Status::Invalid(config.HowToConfigure());
}

bool CouldBeName(const std::string& table, const StorageOptions& options) {
  const bool slashed = table.find('/') != std::string::npos && table.find('"') == std::string::npos;
  return !table.empty() && !slashed && io::IsLocal(table) && !ParseMetadataName(table) &&
         access(table.c_str(), F_OK) != 0 &&
         io::FindRelocation(options.relocations, io::Absolute(table)) == nullptr &&
         (!options.catalog.empty() || table.find('.') != std::string::npos);
}

Result<OpenedTable> OpenByPath(const ResourcesPtr& resources, const std::string& path,
                               const StorageOptions& options, bool may_list = true);

std::optional<Renewal> RenewalAt(const std::string& path, StorageOptions options,
                                 const OpenedTable& opened) {
  const std::string& file = opened.loaded.metadata_location;
  if (io::BaseName(path) == io::BaseName(file)) return std::nullopt;
  // The working folder may change, and the notices have been given.
  options.relocations = WithAbsoluteTargets(options.relocations).ValueOr({});
  options.on_notice = nullptr;
  const auto reopen = [place = io::Absolute(path), options, file, store = opened.store](
                          const ResourcesPtr& resources, bool in_full) {
    if (const auto latest = in_full ? std::nullopt : FindLatestNumbered(*store, file)) {
      Result<OpenedTable> next = OpenByPath(resources, *latest, options);
      if (next.ok() && next->loaded.metadata_location == *latest) {
        next->renewal = RenewalAt(place, options, *next);
        return next;
      }
    }
    if (!in_full && HasPredictableSuccessor(file)) {
      Result<OpenedTable> hinted = OpenByPath(resources, place, options, /*may_list=*/false);
      if (hinted.ok()) return hinted;
    }
    return OpenByPath(resources, place, options);
  };
  return Renewal{[store = opened.store, file](const ResourcesPtr&, int64_t turn) {
                   return IsCurrentInFolder(*store, file, turn);
                 },
                 reopen};
}

Result<OpenedTable> OpenByPath(const ResourcesPtr& resources, const std::string& path,
                               const StorageOptions& options, bool may_list) {
  ARROW_ASSIGN_OR_RAISE(const CatalogConfig config, StorageConfig(options.catalog, options));
  const auto open = [&](const SharedMetadata& shared) -> Result<OpenedTable> {
    OpenedTable opened{.properties = config.settings.properties(),
                       .store = OpenOwnStore(resources, config.settings)};
    StorageOptions noting = options;
    noting.on_notice = [&](const std::string& line) { opened.notices.push_back(line); };
    const auto store = may_list ? opened.store : WithoutListing(opened.store);
    ARROW_ASSIGN_OR_RAISE(opened.loaded, LoadTableByPath(store, path, noting, shared));
    opened.renewal = RenewalAt(path, options, opened);
    return opened;
  };
  ARROW_ASSIGN_OR_RAISE(OpenedTable opened,
                        OpenTogether(resources, config, WayTo("", options.relocations),
                                     may_list ? path : io::Joined({path, "by its hint"}), open));
  for (const std::string& line : opened.notices) {
    if (options.on_notice) options.on_notice(line);
  }
  return opened;
}

Result<OpenedTable> OpenByName(const ResourcesPtr& resources, const std::string& text,
                               const StorageOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const CatalogConfig config,
                        LoadConfig(options.catalog, options.properties));
  if (!config.names_a_catalog()) {
    return io::NotFound(fmt::format("{}: no Iceberg table is there as a path, and {}", text,
                                    config.HowToConfigure()));
  }
  ARROW_ASSIGN_OR_RAISE(const TableName name, ParseTableName(text));
  ARROW_ASSIGN_OR_RAISE(const auto relocations, WithAbsoluteTargets(options.relocations));
  return OpenIn(resources, config, name, relocations);
}

// The store of the table that was planned, as this worker's catalog gives it.
Result<runtime::AnyValue> AskCatalog(const ResourcesPtr& resources, const CatalogConfig& config,
                                     const task::ScanContext& context,
                                     const std::vector<Relocation>& relocations) {
  ARROW_ASSIGN_OR_RAISE(const TableName table, ParseTableName(context.origin.table));
  ARROW_ASSIGN_OR_RAISE(const OpenedTable opened, OpenIn(resources, config, table, relocations));
  const std::string& uuid = opened.loaded.metadata->uuid;
  if (uuid.empty() || uuid == context.table_id) return opened.store;
  return Status::Invalid(context.origin.table, " in this worker's catalog '", config.name,
                         "' is not the table that was planned: its uuid is ", uuid, ", not ",
                         context.table_id);
}

}  // namespace

Result<OpenedTable> OpenedCatalog::OpenTable(const TableName& name,
                                             const std::vector<Relocation>& relocations) const {
  const auto open = [&](const SharedMetadata& shared) -> Result<OpenedTable> {
    ARROW_ASSIGN_OR_RAISE(CatalogEntry entry, catalog->Load(name, shared));
    Renewal renewal = RenewalIn(config, name, relocations, entry);
    if (!entry.store) entry.store = OpenOwnStore(resources, config.settings);
    if (!entry.metadata) {
      entry.metadata_location = io::Relocated(relocations, entry.metadata_location);
      ARROW_ASSIGN_OR_RAISE(MetadataFile file,
                            ReadMetadataFile(*entry.store, entry.metadata_location, shared));
      entry.metadata = std::move(file.metadata);
    }
    if (!entry.granted.empty()) {
      ARROW_ASSIGN_OR_RAISE(entry.metadata, WithGrantedColumns(*entry.metadata, entry.granted));
    }
    OpenedTable opened{{std::move(entry.metadata_location), std::move(entry.metadata), relocations},
                       config.settings.properties(),
                       std::move(entry.store),
                       {config.name, name.ToString()},
                       std::move(entry.planner)};
    opened.renewal = std::move(renewal);
    return opened;
  };
  return OpenTogether(resources, config, WayTo(name.ToString(), relocations), "", open);
}

Result<OpenedCatalog> OpenCatalog(const ResourcesPtr& resources, const StorageOptions& options) {
  ARROW_RETURN_NOT_OK(RefuseNearMisses(options.properties));
  ARROW_ASSIGN_OR_RAISE(CatalogConfig config, LoadConfig(options.catalog, options.properties));
  ARROW_ASSIGN_OR_RAISE(CatalogPtr catalog, ConnectCatalog(resources, config));
  return OpenedCatalog{resources, std::move(config), std::move(catalog)};
}

Result<OpenedTable> OpenTable(const ResourcesPtr& resources, const std::string& table,
                              const StorageOptions& options) {
  ARROW_RETURN_NOT_OK(RefuseNearMisses(options.properties));
  if (!CouldBeName(table, options)) return OpenByPath(resources, table, options);
  Result<OpenedTable> opened = OpenByName(resources, table, options);
  ARROW_RETURN_NOT_OK(Within(table, opened.status()));
  return opened;
}

Result<WorkerStore> OpenWorkerStore(const ResourcesPtr& resources, const task::ScanContext& context,
                                    const StorageOptions& options) {
  ARROW_RETURN_NOT_OK(RefuseNearMisses(options.properties));
  const task::CatalogTable& origin = context.origin;
  ARROW_ASSIGN_OR_RAISE(
      const CatalogConfig config,
      StorageConfig(options.catalog.empty() ? origin.catalog : options.catalog, options));
  ARROW_ASSIGN_OR_RAISE(auto relocations, WithAbsoluteTargets(options.relocations));
  for (const Relocation& planned : context.relocations) {
    if (!io::FindRelocation(options.relocations, planned.from)) {
      relocations.push_back({planned.from, io::Relocated(relocations, planned.to)});
    }
  }
  const std::string way = WayTo(origin.table, relocations);
  const std::string& id = context.table_id;
  const std::string snapshot =
      io::Joined({way, id, std::to_string(context.snapshot_id.value_or(0))});
  WorkerStore worker{.properties = config.settings.properties()};
  // With no uuid a table goes by its location, where another may be made with the same files.
  if (id.find('/') != id.npos) {
    worker.cache_scope = {snapshot};
  } else if (!id.empty()) {
    worker.cache_scope = {io::Joined({way, id}), ScopeOnDisk(origin.table, id)};
  }
  // Only a REST catalog has more to say than its configuration does.
  if (origin.table.empty() || config.name.empty() || !IsRestCatalog(config)) {
    worker.store = OpenOwnStore(resources, config.settings);
    return worker;
  }
  // A later snapshot may have files where earlier credentials do not reach.
  ARROW_ASSIGN_OR_RAISE(const runtime::AnyValue granted,
                        resources->commons->grants.Borrow(
                            io::Joined({config.Identity(), snapshot}), {1, kGrantLifetime},
                            [&] { return AskCatalog(resources, config, context, relocations); }));
  worker.store =
      std::const_pointer_cast<io::Store>(std::static_pointer_cast<const io::Store>(granted));
  return worker;
}

}  // namespace calve::catalog
