#include "sql/host.h"

#include <unistd.h>

#include <duckdb/main/config.hpp>
#include <duckdb/main/database.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <map>
#include <mutex>

#include "sql/bound_scan.h"

namespace calve::sql {
namespace {

// One for all databases, so that a new one finds the connections and the cache warm. A forked child
// has none of its parent's threads, and DuckDB's may still use it at exit.
Runtime RuntimeOfProcess() {
  static std::mutex mutex;
  static auto& runtimes = *new std::map<pid_t, Runtime>();
  const std::scoped_lock lock(mutex);
  return runtimes.try_emplace(getpid(), RuntimeOptions{.cache = true}).first->second;
}

}  // namespace

const Host& Host::Of(duckdb::ClientContext& context) {
  const auto type =
      duckdb::StorageExtension::Find(duckdb::DBConfig::GetConfig(context), kCatalogType);
  return static_cast<const Host&>(*type->storage_info);
}

void Register(duckdb::ExtensionLoader& loader, const Host& host) {
  duckdb::DBConfig& config = loader.GetDatabaseInstance().config;
  RegisterCatalogType(config, host);
  RegisterOwnCatalogType(config);
  RegisterFunctions(loader);
  RegisterPlanHints(config);
  config.AddExtensionOption(kOrderedSetting, "Keep the order of an Iceberg table's files and rows",
                            duckdb::LogicalType::BOOLEAN,
                            duckdb::Value::BOOLEAN(host.read.ordered));
}

}  // namespace calve::sql

// What src/sql/loader looks up.
extern "C" void calve_load_into_duckdb(duckdb::ExtensionLoader* loader) {
  loader->SetDescription("Reads Apache Iceberg tables");
  calve::sql::Register(*loader, calve::sql::Host(calve::sql::RuntimeOfProcess()));
}
