#pragma once

#include <vector>

#include "catalog/catalog.h"
#include "catalog/open.h"

namespace calve::catalog {

/// A catalog that was logged in to. Cheap to copy, and thread-safe.
struct OpenedCatalog {
  ResourcesPtr resources;
  CatalogConfig config;
  CatalogPtr catalog;

  /// The targets of `relocations` are absolute. Blocks.
  Result<OpenedTable> OpenTable(const TableName& name,
                                const std::vector<Relocation>& relocations) const;
};

/// Blocks.
Result<OpenedCatalog> OpenCatalog(const ResourcesPtr& resources, const StorageOptions& options);

}  // namespace calve::catalog
