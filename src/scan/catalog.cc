#include "calve/catalog.h"

#include <algorithm>
#include <utility>

#include "catalog/opened_catalog.h"
#include "scan/state.h"

namespace calve {
namespace scan {

struct CatalogState {
  catalog::OpenedCatalog opened;
  std::vector<Relocation> relocations;
};

}  // namespace scan

namespace {

std::vector<std::string> SortedOnce(std::vector<std::string> names) {
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  return names;
}

}  // namespace

Result<Catalog> Catalog::Open(const Runtime& runtime, const StorageOptions& options) {
  return Guarded([&]() -> Result<Catalog> {
    ARROW_ASSIGN_OR_RAISE(auto relocations, catalog::WithAbsoluteTargets(options.relocations));
    ARROW_ASSIGN_OR_RAISE(auto opened, catalog::OpenCatalog(runtime.resources(), options));
    return Catalog(std::make_shared<const scan::CatalogState>(
        scan::CatalogState{std::move(opened), std::move(relocations)}));
  });
}

Result<std::optional<std::string>> Catalog::Configured(const StorageOptions& options) {
  return Guarded([&]() -> Result<std::optional<std::string>> {
    ARROW_ASSIGN_OR_RAISE(const auto config,
                          catalog::LoadConfig(options.catalog, options.properties));
    return config.names_a_catalog() ? std::optional(config.name) : std::nullopt;
  });
}

const std::string& Catalog::name() const { return state_->opened.config.name; }

Result<std::vector<std::string>> Catalog::Namespaces(const Namespace& parent) const {
  return Guarded([&]() -> Result<std::vector<std::string>> {
    ARROW_ASSIGN_OR_RAISE(const auto below, state_->opened.catalog->Namespaces(parent));
    std::vector<std::string> names;
    names.reserve(below.size());
    for (const Namespace& levels : below) names.push_back(levels[parent.size()]);
    return SortedOnce(std::move(names));
  });
}

Result<std::vector<std::string>> Catalog::Tables(const Namespace& levels) const {
  if (levels.empty()) return std::vector<std::string>();
  return Guarded([&] { return state_->opened.catalog->Tables(levels).Map(SortedOnce); });
}

Result<std::vector<std::string>> Catalog::AllTables(
    const Namespace& levels, const std::function<void(const std::string&)>& on_notice) const {
  return Guarded([&]() -> Result<std::vector<std::string>> {
    ARROW_ASSIGN_OR_RAISE(const auto tables,
                          catalog::AllTables(*state_->opened.catalog, levels, on_notice));
    std::vector<std::string> names;
    names.reserve(tables.size());
    for (const catalog::TableName& table : tables) names.push_back(table.ToString());
    return SortedOnce(std::move(names));
  });
}

Result<Table> Catalog::OpenTable(const Namespace& levels, const std::string& table) const {
  const catalog::TableName name{levels, table};
  if (levels.empty() || table.empty() || std::ranges::count(levels, "") > 0) {
    return catalog::NotInCatalog("'" + name.ToString() + "' names no table; write namespace.table");
  }
  return Guarded([&]() -> Result<Table> {
    Result<catalog::OpenedTable> opened = state_->opened.OpenTable(name, state_->relocations);
    ARROW_RETURN_NOT_OK(Within(name.ToString(), opened.status()));
    return Table(scan::MakeTableState(state_->opened.resources, *std::move(opened)));
  });
}

Result<Table> Catalog::OpenTable(const std::string& full_name) const {
  ARROW_ASSIGN_OR_RAISE(const catalog::TableName name, catalog::ParseTableName(full_name));
  return OpenTable(name.levels, name.name);
}

Result<std::vector<std::string>> Catalog::SplitName(const std::string& full_name) {
  return catalog::ParseNamespace(full_name);
}

std::string Catalog::JoinName(const std::vector<std::string>& parts) {
  return catalog::FormatNamespace(parts);
}

bool Catalog::IsNotFound(const Status& status) { return catalog::IsNotInCatalog(status); }
bool Catalog::IsAccessDenied(const Status& status) { return io::IsAccessDenied(status); }

Result<std::vector<std::string>> ListTables(const Runtime& runtime, const std::string& within,
                                            const StorageOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const Namespace levels, Catalog::SplitName(within));
  ARROW_ASSIGN_OR_RAISE(const Catalog catalog, Catalog::Open(runtime, options));
  return catalog.AllTables(levels, options.on_notice);
}

}  // namespace calve
