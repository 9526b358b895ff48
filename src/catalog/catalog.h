#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "catalog/config.h"
#include "catalog/listing.h"
#include "catalog/shared_metadata.h"
#include "io/store.h"
#include "plan/planner.h"
#include "runtime/resources.h"

namespace calve::catalog {

/// What a catalog says of a table.
struct CatalogEntry {
  std::string metadata_location;
  /// Null where the catalog only points to the file.
  format::TableMetadataPtr metadata;
  /// Unless empty, the file's columns may be read only as far as these have them. The current
  /// first.
  std::vector<format::SchemaPtr> granted;
  /// Set where the catalog has a say in how files are reached. It applies no relocation.
  std::shared_ptr<io::Store> store;
  /// Set where the catalog plans the table's scans.
  plan::PlanElsewhere planner;
  /// Set where there is a cheaper way than to load the table, to tell that it has had no commit.
  std::function<Result<bool>()> is_current;
};

/// `table` with only those fields, in each of its schemas, that the `granted` ones have. The first
/// of those stands for the current schema, by name alone, as its ids may be other than the table's.
Result<format::TableMetadataPtr> WithGrantedColumns(format::TableMetadata table,
                                                    const std::vector<format::SchemaPtr>& granted);

/// Names to tables. Calls block. Thread-safe, and what it gives may outlive it. A table or a
/// namespace that it lacks is a `NotInCatalog`.
class Catalog : public Listing {
 public:
  virtual Result<CatalogEntry> Load(const TableName& table, const SharedMetadata& shared) = 0;
};

using CatalogPtr = std::shared_ptr<Catalog>;
using ResourcesPtr = std::shared_ptr<runtime::Resources>;

inline constexpr std::string_view kHowToList =
    "`calve tables` lists the tables, as calve.tables() and Catalog::AllTables() do";

/// Of the kind that `config` names, by a login that all with the same settings borrow from the
/// runtime.
Result<CatalogPtr> ConnectCatalog(const ResourcesPtr& resources, const CatalogConfig& config);
bool IsRestCatalog(const CatalogConfig& config);

// Each logs in.
Result<CatalogPtr> OpenRestCatalog(const ResourcesPtr& resources, const CatalogConfig& config);
Result<CatalogPtr> OpenGlueCatalog(const ResourcesPtr& resources, const CatalogConfig& config);

// These have no login to keep.
Result<CatalogPtr> OpenHiveCatalog(const CatalogConfig& config);
Result<CatalogPtr> OpenSqlCatalog(const CatalogConfig& config);

}  // namespace calve::catalog
