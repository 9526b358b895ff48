#include "sql/attached_catalog.h"

#include <algorithm>
#include <duckdb/catalog/catalog_search_path.hpp>
#include <duckdb/main/attached_database.hpp>
#include <duckdb/main/client_context.hpp>
#include <duckdb/main/client_data.hpp>
#include <duckdb/main/database_manager.hpp>
#include <duckdb/main/settings.hpp>
#include <duckdb/parser/parsed_data/attach_info.hpp>
#include <duckdb/planner/tableref/bound_at_clause.hpp>
#include <duckdb/storage/database_size.hpp>
#include <duckdb/transaction/transaction.hpp>
#include <duckdb/transaction/transaction_manager.hpp>
#include <map>
#include <mutex>

#include "sql/catalog_entries.h"
#include "sql/client.h"
#include "sql/errors.h"
#include "sql/types.h"

namespace calve::sql {
namespace {

using duckdb::CatalogTransaction;
using duckdb::ClientContext;
using duckdb::EntryLookupInfo;
using duckdb::Identifier;
using duckdb::optional_ptr;
using duckdb::PhysicalOperator;
using duckdb::PhysicalPlanGenerator;

constexpr const char* kLogInLater = "calve.log-in-later";

class AttachedCatalog final : public duckdb::Catalog {
 public:
  AttachedCatalog(duckdb::AttachedDatabase& database, std::string path, std::shared_ptr<Lake> lake,
                  bool is_implicit)
      : Catalog(database),
        path_(std::move(path)),
        lake_(std::move(lake)),
        is_implicit_(is_implicit) {}

  const std::shared_ptr<Lake>& lake() const { return lake_; }

  void Initialize(bool /*load_builtin*/) override {}
  using Catalog::Initialize;
  std::string GetCatalogType() override { return kCatalogType; }
  std::string GetDBPath() override { return path_; }
  bool InMemory() override { return false; }
  bool SupportsNestedSchemas() const override { return true; }
  bool SupportsTimeTravel() const override { return true; }
  duckdb::DatabaseSize GetDatabaseSize(ClientContext& /*context*/) override { return {}; }
  bool CheckAmbiguousCatalogOrSchema(ClientContext& /*context*/,
                                     const Identifier& /*schema*/) override {
    return false;
  }

  // After USE, each of DuckDB's own functions and views would else cost a request.
  duckdb::CatalogLookupBehavior CatalogTypeLookupRule(duckdb::CatalogType type) const override {
    const bool is_table =
        type == duckdb::CatalogType::TABLE_ENTRY || type == duckdb::CatalogType::VIEW_ENTRY;
    return is_table ? duckdb::CatalogLookupBehavior::LOWER_PRIORITY
                    : duckdb::CatalogLookupBehavior::NEVER_LOOKUP;
  }

  optional_ptr<duckdb::SchemaCatalogEntry> LookupSchema(CatalogTransaction /*transaction*/,
                                                        const EntryLookupInfo& lookup,
                                                        duckdb::OnEntryNotFound missing) override {
    const std::string name = Lake::SchemaName(PartsAfterCatalog(lookup));
    // `USE lake` asks for it.
    if (name == DEFAULT_SCHEMA) return &SchemaNamed(name);
    if (const auto found = ValueOrThrow(lake_->FindSchema(name))) return &SchemaNamed(*found);
    if (missing == duckdb::OnEntryNotFound::RETURN_NULL) return nullptr;
    throw duckdb::CatalogException(GetName() + " has no namespace " + name);
  }

  void ScanSchemas(ClientContext& context,
                   std::function<void(duckdb::SchemaCatalogEntry&)> visit) override {
    // The statement may be about DuckDB's own tables alone.
    if (is_implicit_ && !IsInUse(context) && !lake_->CanBeListed(GetName().GetIdentifierName())) {
      return;
    }
    for (const std::string& name : ValueOrThrow(lake_->Schemas())) visit(SchemaNamed(name));
  }

  optional_ptr<duckdb::CatalogEntry> CreateSchema(CatalogTransaction /*transaction*/,
                                                  duckdb::CreateSchemaInfo& /*info*/) override {
    Refuse();
  }
  PhysicalOperator& PlanCreateTableAs(ClientContext&, PhysicalPlanGenerator&,
                                      duckdb::LogicalCreateTable&, PhysicalOperator&) override {
    Refuse();
  }
  PhysicalOperator& PlanInsert(ClientContext&, PhysicalPlanGenerator&, duckdb::LogicalInsert&,
                               optional_ptr<PhysicalOperator>) override {
    Refuse();
  }
  PhysicalOperator& PlanDelete(ClientContext&, PhysicalPlanGenerator&, duckdb::LogicalDelete&,
                               PhysicalOperator&) override {
    Refuse();
  }
  PhysicalOperator& PlanUpdate(ClientContext&, PhysicalPlanGenerator&, duckdb::LogicalUpdate&,
                               PhysicalOperator&) override {
    Refuse();
  }
  using Catalog::PlanDelete;
  using Catalog::PlanUpdate;
  duckdb::unique_ptr<duckdb::LogicalOperator> BindCreateIndex(
      duckdb::Binder&, duckdb::CreateStatement&, duckdb::TableCatalogEntry&,
      duckdb::unique_ptr<duckdb::LogicalOperator>) override {
    Refuse();
  }

 private:
  [[noreturn]] void Refuse() const { RefuseWriteTo(GetName().GetIdentifierName()); }
  void DropSchema(ClientContext& /*context*/, duckdb::DropInfo& /*info*/) override { Refuse(); }

  bool IsInUse(ClientContext& context) const {
    return std::ranges::any_of(duckdb::ClientData::Get(context).catalog_search_path->GetSetPaths(),
                               [&](const auto& entry) { return entry.GetCatalog() == GetName(); });
  }

  static std::vector<std::string> PartsAfterCatalog(const EntryLookupInfo& lookup) {
    const auto& path = lookup.GetQualifiedName().Path();
    std::vector<std::string> parts;
    for (size_t i = path.size() > 1 ? 1 : 0; i < path.size(); ++i) {
      if (!path[i].empty()) parts.push_back(path[i].GetIdentifierName());
    }
    return parts;
  }

  // Asks for the table alone, where DuckDB would first make sure of its namespace.
  duckdb::CatalogEntryLookup TryLookupEntryInternal(CatalogTransaction transaction,
                                                    const EntryLookupInfo& lookup) override {
    const auto& path = lookup.GetQualifiedName().Path();
    Namespace levels;
    for (size_t i = path.size() > 2 ? 1 : 0; i + 1 < path.size(); ++i) {
      levels.push_back(path[i].GetIdentifierName());
    }
    NamespaceEntry& schema = SchemaNamed(Lake::SchemaName(levels));
    return {&schema, schema.FindTable(transaction.GetContext(), levels, lookup), {}};
  }

  NamespaceEntry& SchemaNamed(const std::string& name) {
    const std::scoped_lock lock(mutex_);
    auto& schema = schemas_[name];
    if (!schema) schema = NamespaceEntry::Make(*this, name, lake_);
    return *schema;
  }

  const std::string path_;
  const std::shared_ptr<Lake> lake_;
  const bool is_implicit_;
  std::mutex mutex_;
  std::map<std::string, std::unique_ptr<NamespaceEntry>> schemas_;
};

// A transaction holds nothing: each statement sees the tables as they are then.
class Transactions final : public duckdb::TransactionManager {
 public:
  using TransactionManager::TransactionManager;

  duckdb::Transaction& StartTransaction(ClientContext& context) override {
    auto transaction = std::make_unique<duckdb::Transaction>(*this, context);
    duckdb::Transaction* const key = transaction.get();
    const std::scoped_lock lock(mutex_);
    open_[key] = std::move(transaction);
    return *key;
  }

  duckdb::ErrorData CommitTransaction(ClientContext& /*context*/,
                                      duckdb::Transaction& transaction) override {
    RollbackTransaction(transaction);
    return {};
  }

  void RollbackTransaction(duckdb::Transaction& transaction) override {
    const std::scoped_lock lock(mutex_);
    open_.erase(&transaction);
  }

  void Checkpoint(ClientContext& /*context*/, bool /*force*/) override {}

 private:
  std::mutex mutex_;
  std::map<duckdb::Transaction*, std::unique_ptr<duckdb::Transaction>> open_;
};

bool IsAboutFiles(const std::string& key) {
  return key.starts_with("s3.") || key.starts_with("gcs.") || key.starts_with("adls.") ||
         key.starts_with("read.");
}

duckdb::unique_ptr<duckdb::Catalog> Attach(optional_ptr<duckdb::StorageExtensionInfo> /*host*/,
                                           ClientContext& context,
                                           duckdb::AttachedDatabase& database,
                                           const std::string& /*name*/, duckdb::AttachInfo& info,
                                           duckdb::AttachOptions& options) {
  if (!duckdb::Settings::Get<duckdb::EnableExternalAccessSetting>(context)) {
    throw duckdb::PermissionException("cannot attach a catalog: enable_external_access is off");
  }
  const Host& host = Host::Of(context);
  StorageOptions storage = host.storage;
  if (!info.path.empty()) storage.catalog = info.path;
  const bool is_configured_one =
      info.path.empty() || info.path == Catalog::Configured(host.storage).ValueOr(std::nullopt);
  // One catalog's address and login must not become another's.
  if (!is_configured_one || options.options.contains("uri")) {
    std::erase_if(storage.properties, [](const auto& entry) { return !IsAboutFiles(entry.first); });
  }
  const bool waits = options.options.erase(kLogInLater) > 0;
  // DuckDB would show them to anyone who asks for its databases, and they may be secrets.
  for (const auto& [key, value] : std::exchange(options.options, {})) {
    storage.properties[key] = value.ToString();
  }
  auto lake = std::make_shared<Lake>(host.runtime, std::move(storage));
  // A statement that attaches reports a wrong name or login at once.
  if (!waits) ThrowIfFailed(lake->LogIn().status());
  return duckdb::make_uniq<AttachedCatalog>(database, info.path, std::move(lake), waits);
}

}  // namespace

void RegisterCatalogType(duckdb::DBConfig& config, const Host& host) {
  auto type = duckdb::make_shared_ptr<duckdb::StorageExtension>();
  type->storage_info = duckdb::make_shared_ptr<Host>(host);
  type->attach = Attach;
  type->create_transaction_manager =
      [](optional_ptr<duckdb::StorageExtensionInfo>, duckdb::AttachedDatabase& database,
         duckdb::Catalog&) -> duckdb::unique_ptr<duckdb::TransactionManager> {
    return duckdb::make_uniq<Transactions>(database);
  };
  duckdb::StorageExtension::Register(config, kCatalogType, std::move(type));
}

std::shared_ptr<Lake> LakeNamed(ClientContext& context, const std::string& database) {
  const auto found = duckdb::DatabaseManager::Get(context).GetDatabase(Identifier(database));
  const auto* ours = found ? dynamic_cast<AttachedCatalog*>(&found->GetCatalog()) : nullptr;
  return ours != nullptr ? ours->lake() : nullptr;
}

Address AddressOf(ClientContext& context, const std::string& name) {
  const auto parts = Catalog::SplitName(name).ValueOr(std::vector<std::string>());
  auto lake = parts.size() < 3 ? nullptr : LakeNamed(context, parts[0]);
  if (!lake) return {name};
  return {Catalog::JoinName({parts.begin() + 1, parts.end()}), std::move(lake)};
}

std::optional<std::string> AttachConfiguredCatalog(ClientContext& context) {
  // A fault of the configuration is for the statement that needs it to report.
  const auto configured = Catalog::Configured(Host::Of(context).storage).ValueOr(std::nullopt);
  if (!configured) return std::nullopt;
  duckdb::AttachInfo info;
  info.path = *configured;
  info.name = Identifier(*configured);
  if (duckdb::AttachedDatabase::NameIsReserved(info.name) || info.name == "memory") {
    info.name = Identifier(*configured + "_catalog");
  }
  duckdb::AttachOptions options({}, duckdb::AccessMode::AUTOMATIC);
  options.db_type = kCatalogType;
  options.options[kLogInLater] = duckdb::Value::BOOLEAN(true);
  duckdb::DatabaseManager::Get(context).AttachDatabase(context, info, options);
  return info.name.GetIdentifierName();
}

Travel TravelOf(ClientContext& context, const EntryLookupInfo& lookup) {
  const auto at = lookup.GetAtClause();
  if (!at) return {};
  const duckdb::Value& value = at->GetValue();
  if (value.IsNull()) throw duckdb::BinderException("AT takes no NULL");
  if (at->Unit() == "timestamp") {
    return {.as_of = value.ToString(),
            .timezone = FromDuckZone(context.GetClientProperties().time_zone)};
  }
  if (value.type().IsIntegral()) return {.snapshot_id = value.GetValue<int64_t>()};
  if (value.type().id() == duckdb::LogicalTypeId::VARCHAR) return {.ref = value.ToString()};
  throw duckdb::BinderException("VERSION takes a snapshot's id, or a branch's or tag's name");
}

}  // namespace calve::sql
