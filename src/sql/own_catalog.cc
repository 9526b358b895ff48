#include "sql/own_catalog.h"

#include <duckdb/catalog/catalog_entry/schema_catalog_entry.hpp>
#include <duckdb/catalog/catalog_search_path.hpp>
#include <duckdb/catalog/duck_catalog.hpp>
#include <duckdb/main/attached_database.hpp>
#include <duckdb/main/client_context.hpp>
#include <duckdb/main/client_data.hpp>
#include <duckdb/main/database_manager.hpp>
#include <duckdb/transaction/duck_transaction_manager.hpp>
#include <duckdb/transaction/meta_transaction.hpp>

#include "sql/attached_catalog.h"
#include "sql/client.h"
#include "sql/names.h"
#include "sql/openssl_ciphers.h"

namespace calve::sql {
namespace {

using duckdb::CatalogTransaction;
using duckdb::ClientContext;
using duckdb::EntryLookupInfo;
using duckdb::Identifier;
using duckdb::OnEntryNotFound;
using duckdb::optional_ptr;

// For `USE db`, DuckDB notes `memory.db` wherever it found the schema. This puts that right.
class SearchPathMender final : public duckdb::ClientContextState {
 public:
  void Expect(const duckdb::SchemaCatalogEntry& found) {
    found_.emplace_back(found.catalog.GetName(), found.name);
  }

  void QueryEnd(ClientContext& context) override {
    duckdb::CatalogSearchPath& path = *duckdb::ClientData::Get(context).catalog_search_path;
    for (const duckdb::CatalogSearchEntry& found : std::exchange(found_, {})) {
      const auto& entries = path.GetSetPaths();
      const bool was_used =
          entries.size() == 1 && entries[0].GetSchema() == found.GetSchema() &&
          (entries[0].GetCatalog().empty() || entries[0].GetCatalog() == "memory");
      if (was_used) path.Set(found, duckdb::CatalogSetPathType::SET_DIRECTLY);
    }
  }
  using ClientContextState::QueryEnd;

 private:
  std::vector<duckdb::CatalogSearchEntry> found_;
};

class OwnCatalog final : public duckdb::DuckCatalog {
 public:
  using DuckCatalog::DuckCatalog;

  void FinalizeLoad(optional_ptr<ClientContext> context) override {
    DuckCatalog::FinalizeLoad(context);
    RegisterNames(*context);
    configured_ = AttachConfiguredCatalog(*context);
  }

  bool CheckAmbiguousCatalogOrSchema(ClientContext& context, const Identifier& schema) override {
    return OwnSchema(GetCatalogTransaction(context),
                     {duckdb::CatalogType::SCHEMA_ENTRY, duckdb::QualifiedName(schema)}) != nullptr;
  }

  // A schema that DuckDB lacks may be a namespace of the configured catalog.
  optional_ptr<duckdb::SchemaCatalogEntry> LookupSchema(CatalogTransaction transaction,
                                                        const EntryLookupInfo& lookup,
                                                        OnEntryNotFound missing) override {
    if (auto own = OwnSchema(transaction, lookup)) return own;
    // What writes to this catalog takes any schema that it is given for one of DuckDB's.
    if (configured_ && transaction.context &&
        !duckdb::MetaTransaction::Get(*transaction.context).ModifiedDatabase()) {
      if (auto found = NamespaceOf(*transaction.context, *configured_, lookup)) return found;
    }
    return DuckCatalog::LookupSchema(transaction, lookup, missing);
  }

 private:
  optional_ptr<duckdb::SchemaCatalogEntry> OwnSchema(CatalogTransaction transaction,
                                                     const EntryLookupInfo& lookup) {
    return DuckCatalog::LookupSchema(transaction, lookup, OnEntryNotFound::RETURN_NULL);
  }

  static optional_ptr<duckdb::SchemaCatalogEntry> NamespaceOf(ClientContext& context,
                                                              const std::string& database,
                                                              const EntryLookupInfo& lookup) {
    const auto lake = LakeNamed(context, database);
    const bool is_database =
        duckdb::DatabaseManager::Get(context).GetDatabase(lookup.GetEntryIdentifier()) != nullptr;
    // The statement may not be about the catalog at all, so its failure is not this one's.
    if (!lake || is_database || !lake->FindSchema(lookup.GetEntryName()).ValueOr(std::nullopt)) {
      return nullptr;
    }
    duckdb::Catalog& catalog = duckdb::Catalog::GetCatalog(context, Identifier(database));
    auto found = catalog.LookupSchema(catalog.GetCatalogTransaction(context), lookup,
                                      OnEntryNotFound::RETURN_NULL);
    if (found)
      context.registered_state->GetOrCreate<SearchPathMender>("calve_path")->Expect(*found);
    return found;
  }

  // As DuckDB's, but it lets a name that it does not know pass with its AT clause.
  duckdb::CatalogEntryLookup TryLookupEntryInternal(CatalogTransaction transaction,
                                                    const EntryLookupInfo& lookup) override {
    const auto schema =
        OwnSchema(transaction,
                  EntryLookupInfo::SchemaLookup(lookup, lookup.GetQualifiedName().Parent().Path()));
    auto entry = schema ? schema.get_mutable()->LookupEntry(transaction, lookup) : nullptr;
    if (entry && lookup.GetAtClause()) {
      throw duckdb::BinderException("AT is for Iceberg tables, and " + lookup.GetEntryName() +
                                    " is DuckDB's own");
    }
    if (!entry && transaction.context &&
        lookup.GetCatalogType() == duckdb::CatalogType::TABLE_ENTRY) {
      ClientContext& context = *transaction.context;
      Client::Of(context).NoteMiss({lookup.GetEntryName(), TravelOf(context, lookup)});
    }
    return {schema, entry, {}};
  }

  std::optional<std::string> configured_;
};

duckdb::unique_ptr<duckdb::Catalog> AttachOwn(optional_ptr<duckdb::StorageExtensionInfo> /*info*/,
                                              ClientContext& context,
                                              duckdb::AttachedDatabase& database,
                                              const std::string& /*name*/,
                                              duckdb::AttachInfo& /*attach*/,
                                              duckdb::AttachOptions& options) {
  if (const auto tables = options.options.extract("tables")) {
    for (const duckdb::Value& pair : duckdb::MapValue::GetChildren(tables.mapped())) {
      const auto& parts = duckdb::StructValue::GetChildren(pair);
      Client::Of(context).tables().Give(parts[0].ToString(), parts[1].ToString());
    }
  }
  // Only a database that calve starts has this catalog, and those encrypt what they spill.
  LendCiphers(duckdb::DBConfig::GetConfig(context));
  return duckdb::make_uniq<OwnCatalog>(database);
}

}  // namespace

void RegisterOwnCatalogType(duckdb::DBConfig& config) {
  auto type = duckdb::make_shared_ptr<duckdb::StorageExtension>();
  type->attach = AttachOwn;
  type->create_transaction_manager =
      [](optional_ptr<duckdb::StorageExtensionInfo>, duckdb::AttachedDatabase& database,
         duckdb::Catalog&) -> duckdb::unique_ptr<duckdb::TransactionManager> {
    return duckdb::make_uniq<duckdb::DuckTransactionManager>(database);
  };
  duckdb::StorageExtension::Register(config, "calve_own", std::move(type));
}

}  // namespace calve::sql
