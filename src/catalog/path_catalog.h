#pragma once

#include <memory>
#include <string>
#include <vector>

#include "calve/options.h"
#include "format/table_metadata.h"
#include "io/store.h"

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

/// Loads a table by its folder or its metadata file. `store` applies no relocation. Blocks.
Result<LoadedTable> LoadTableByPath(const std::shared_ptr<io::Store>& store,
                                    const std::string& location, const StorageOptions& options);

}  // namespace calve::catalog
