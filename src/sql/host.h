#pragma once

#include <duckdb/storage/storage_extension.hpp>
#include <utility>

#include "calve/options.h"
#include "calve/runtime.h"

namespace duckdb {
class ExtensionLoader;
}

namespace calve::sql {

inline constexpr const char* kCatalogType = "calve";

/// What all connections to one database read with. The database owns it. Immutable.
struct Host final : duckdb::StorageExtensionInfo {
  explicit Host(Runtime shared) : runtime(std::move(shared)) {}

  static const Host& Of(duckdb::ClientContext& context);

  Runtime runtime;
  StorageOptions storage;
  ReadOptions read;
  bool prune = true;
};

/// Gives a database calve's functions, settings and kind of catalog. They change the meaning of no
/// statement that ran without them.
void Register(duckdb::ExtensionLoader& loader, const Host& host);

// The parts of that.
void RegisterFunctions(duckdb::ExtensionLoader& loader);
void RegisterCatalogType(duckdb::DBConfig& config, const Host& host);
void RegisterOwnCatalogType(duckdb::DBConfig& config);

}  // namespace calve::sql
