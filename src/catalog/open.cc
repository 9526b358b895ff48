#include "catalog/open.h"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "base/text.h"
#include "catalog/metadata_file.h"
#include "catalog/opened_catalog.h"
#include "io/open_store.h"
#include "io/relocate.h"
#include "io/uri.h"
#include "runtime/module.h"

namespace calve::catalog {
namespace {

std::string HowToConfigure(const CatalogConfig& config) {
  return fmt::format(
      "the catalog '{}' is not configured; give it a uri or a type in .pyiceberg.yaml, in "
      "PYICEBERG_CATALOG__* variables or in the properties, or choose another with the catalog "
      "option",
      config.name);
}

// A type, or the name of a class without its package and its "Catalog".
std::string TypeOf(const io::Settings& settings) {
  std::string type = AsciiLower(settings.Text({"type", "catalog-impl", "py-catalog-impl"}));
  type.erase(0, type.rfind('.') + 1);
  if (type.ends_with("catalog")) type.erase(type.rfind("catalog"));
  if (!type.empty()) return type;

  constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kBySchemes = {
      {{"http", "rest"},
       {"thrift", "hive"},
       {"sqlite", "sql"},
       {"jdbc:", "sql"},
       {"postgresql", "sql"},
       {"mysql", "sql"}}};
  const std::string uri = settings.Text({"uri"});
  for (const auto& [scheme, implied] : kBySchemes) {
    if (uri.starts_with(scheme)) return std::string(implied);
  }
  return "";
}

Result<CatalogPtr> Connect(const ResourcesPtr& resources, const CatalogConfig& config) {
  if (!config.names_a_catalog()) return Status::Invalid(HowToConfigure(config));
  const std::string type = TypeOf(config.settings);
  if (type == "rest") return OpenRestCatalog(resources, config);
  if (type == "glue") return OpenGlueCatalog(resources, config);
  if (type == "sql" || type == "jdbc") {
    ARROW_ASSIGN_OR_RAISE(const auto open, CALVE_MODULE_FUNCTION("sqlite", calve_open_sql_catalog));
    Result<CatalogPtr> catalog;
    open(config, catalog);
    return catalog;
  }
  // The uri is not quoted, as it may hold a password.
  if (type.empty()) {
    return Status::Invalid("the uri of the catalog '", config.name,
                           "' must start with https://, http://, sqlite:/// or jdbc:sqlite:");
  }
  return Status::NotImplemented(
      "the catalog '", config.name, "' is ",
      type == "hive" ? "a Hive Metastore" : fmt::format("of the type '{}'", type),
      ", which is not supported, only rest, glue and sql; give the table's folder or metadata "
      "file instead");
}

Result<OpenedTable> OpenIn(const ResourcesPtr& resources, const CatalogConfig& config,
                           const TableName& name, std::vector<Relocation> relocations) {
  ARROW_ASSIGN_OR_RAISE(CatalogPtr catalog, Connect(resources, config));
  return OpenedCatalog{resources, config, std::move(catalog)}.OpenTable(name,
                                                                        std::move(relocations));
}

bool CouldBeName(const std::string& table, const StorageOptions& options) {
  const bool slashed = table.find('/') != std::string::npos && table.find('"') == std::string::npos;
  return !table.empty() && !slashed && io::IsLocal(table) && !ParseMetadataName(table) &&
         access(table.c_str(), F_OK) != 0 &&
         io::FindRelocation(options.relocations, io::Absolute(table)) == nullptr &&
         (!options.catalog.empty() || table.find('.') != std::string::npos);
}

Result<OpenedTable> OpenByPath(const ResourcesPtr& resources, const std::string& path,
                               const StorageOptions& options) {
  OpenedTable opened{.properties = options.properties};
  if (!options.catalog.empty()) {
    ARROW_ASSIGN_OR_RAISE(const CatalogConfig config,
                          LoadConfig(options.catalog, options.properties));
    if (config.settings.properties().empty()) return Status::Invalid(HowToConfigure(config));
    opened.properties = config.settings.properties();
  }
  opened.store = io::OpenStore(resources, opened.properties);
  ARROW_ASSIGN_OR_RAISE(opened.loaded, LoadTableByPath(opened.store, path, options));
  return opened;
}

Result<OpenedTable> OpenByName(const ResourcesPtr& resources, const std::string& text,
                               const StorageOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const CatalogConfig config,
                        LoadConfig(options.catalog, options.properties));
  if (!config.names_a_catalog()) {
    return io::NotFound(fmt::format("{}: no Iceberg table is there as a path, and {}", text,
                                    HowToConfigure(config)));
  }
  ARROW_ASSIGN_OR_RAISE(const TableName name, ParseTableName(text));
  ARROW_ASSIGN_OR_RAISE(auto relocations, WithAbsoluteTargets(options.relocations));
  return OpenIn(resources, config, name, std::move(relocations));
}

}  // namespace

Result<OpenedTable> OpenedCatalog::OpenTable(const TableName& name,
                                             std::vector<Relocation> relocations) const {
  ARROW_ASSIGN_OR_RAISE(CatalogEntry entry, catalog->Load(name));
  if (!entry.store) entry.store = io::OpenStore(resources, config.settings, nullptr);
  if (!entry.metadata) {
    entry.metadata_location = io::Relocated(relocations, entry.metadata_location);
    ARROW_ASSIGN_OR_RAISE(MetadataFile file,
                          ReadMetadataFile(*entry.store, entry.metadata_location));
    entry.metadata = std::move(file.metadata);
    if (!entry.granted.empty()) {
      ARROW_ASSIGN_OR_RAISE(entry.metadata, WithGrantedColumns(*entry.metadata, entry.granted));
    }
  }
  return OpenedTable{
      {std::move(entry.metadata_location), std::move(entry.metadata), std::move(relocations)},
      config.settings.properties(),
      std::move(entry.store),
      {config.name, name.ToString()},
      std::move(entry.planner)};
}

Result<OpenedCatalog> OpenCatalog(const ResourcesPtr& resources, const StorageOptions& options) {
  ARROW_RETURN_NOT_OK(RefuseNearMisses(options.properties));
  ARROW_ASSIGN_OR_RAISE(CatalogConfig config, LoadConfig(options.catalog, options.properties));
  ARROW_ASSIGN_OR_RAISE(CatalogPtr catalog, Connect(resources, config));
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

Result<std::shared_ptr<io::Store>> OpenWorkerStore(const ResourcesPtr& resources,
                                                   const task::ScanContext& context,
                                                   const StorageOptions& options) {
  ARROW_RETURN_NOT_OK(RefuseNearMisses(options.properties));
  const task::CatalogTable& origin = context.origin;
  const std::string& name = options.catalog.empty() ? origin.catalog : options.catalog;
  if (name.empty()) return io::OpenStore(resources, options.properties);
  ARROW_ASSIGN_OR_RAISE(const CatalogConfig config, LoadConfig(name, options.properties));
  if (config.settings.properties().empty() && !options.catalog.empty()) {
    return Status::Invalid(HowToConfigure(config));
  }
  // Only a REST catalog has more to say than its configuration does.
  if (origin.table.empty() || TypeOf(config.settings) != "rest") {
    return io::OpenStore(resources, config.settings, nullptr);
  }
  ARROW_ASSIGN_OR_RAISE(const TableName table, ParseTableName(origin.table));
  ARROW_ASSIGN_OR_RAISE(auto relocations, WithAbsoluteTargets(options.relocations));
  for (const Relocation& planned : context.relocations) {
    if (!io::FindRelocation(options.relocations, planned.from)) {
      relocations.push_back({planned.from, io::Relocated(relocations, planned.to)});
    }
  }
  ARROW_ASSIGN_OR_RAISE(OpenedTable opened,
                        OpenIn(resources, config, table, std::move(relocations)));
  const std::string& uuid = opened.loaded.metadata->uuid;
  if (!uuid.empty() && uuid != context.table_id) {
    return Status::Invalid(origin.table, " in this worker's catalog '", name,
                           "' is not the table that was planned: its uuid is ", uuid, ", not ",
                           context.table_id);
  }
  return std::move(opened.store);
}

}  // namespace calve::catalog
