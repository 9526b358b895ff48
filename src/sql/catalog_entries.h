#pragma once

#include <duckdb/catalog/catalog_entry/schema_catalog_entry.hpp>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "sql/lake.h"

namespace calve::sql {

[[noreturn]] void RefuseWriteTo(const std::string& name);

/// One namespace of an attached catalog, which owns it. It keeps no tables: each statement asks
/// anew, and what it is given lasts until it ends. Thread-safe.
class NamespaceEntry final : public duckdb::SchemaCatalogEntry {
 public:
  using Entry = duckdb::optional_ptr<duckdb::CatalogEntry>;
  using Transaction = duckdb::CatalogTransaction;
  using Visit = std::function<void(duckdb::CatalogEntry&)>;

  NamespaceEntry(duckdb::Catalog& owner, duckdb::CreateSchemaInfo& info, std::shared_ptr<Lake> lake)
      : SchemaCatalogEntry(owner, info), lake_(std::move(lake)) {}

  static std::unique_ptr<NamespaceEntry> Make(duckdb::Catalog& owner, const std::string& name,
                                              std::shared_ptr<Lake> lake);

  /// Opens the table. `levels` are this namespace's, as the statement has them.
  Entry FindTable(duckdb::ClientContext& context, const Namespace& levels,
                  const duckdb::EntryLookupInfo& lookup);
  Entry LookupEntry(Transaction transaction, const duckdb::EntryLookupInfo& lookup) override;

  /// Opens a table only once it is asked for its columns.
  void Scan(duckdb::ClientContext& context, duckdb::CatalogType type, const Visit& visit) override;
  void Scan(duckdb::CatalogType /*type*/, const Visit& /*visit*/) override {}
  using SchemaCatalogEntry::Scan;

  Entry CreateIndex(Transaction, duckdb::CreateIndexInfo&, duckdb::TableCatalogEntry&) override {
    Refuse();
  }
  Entry CreateFunction(Transaction, duckdb::CreateFunctionInfo&) override { Refuse(); }
  Entry CreateTable(Transaction, duckdb::BoundCreateTableInfo&) override { Refuse(); }
  Entry CreateView(Transaction, duckdb::CreateViewInfo&) override { Refuse(); }
  Entry CreateSequence(Transaction, duckdb::CreateSequenceInfo&) override { Refuse(); }
  Entry CreateType(Transaction, duckdb::CreateTypeInfo&) override { Refuse(); }
  void DropEntry(duckdb::ClientContext&, duckdb::DropInfo&) override { Refuse(); }
  void Alter(Transaction, duckdb::AlterInfo&) override { Refuse(); }

 private:
  [[noreturn]] void Refuse() const;
  // DuckDB joins its listings of tables and of columns by this.
  duckdb::idx_t OidOf(const std::string& table);

  const std::shared_ptr<Lake> lake_;
  std::mutex mutex_;
  std::map<std::string, duckdb::idx_t> oids_;
};

}  // namespace calve::sql
