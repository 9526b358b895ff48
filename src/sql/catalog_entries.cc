#include "sql/catalog_entries.h"

#include <arrow/type.h>

#include <duckdb/catalog/catalog.hpp>
#include <duckdb/catalog/catalog_entry/table_catalog_entry.hpp>
#include <duckdb/main/database_manager.hpp>
#include <duckdb/parser/parsed_data/create_schema_info.hpp>
#include <duckdb/parser/parsed_data/create_table_info.hpp>
#include <duckdb/storage/table_storage_info.hpp>
#include <future>

#include "sql/attached_catalog.h"
#include "sql/bound_scan.h"
#include "sql/client.h"
#include "sql/errors.h"
#include "sql/types.h"

namespace calve::sql {
namespace {

using duckdb::ClientContext;
using duckdb::ColumnList;
using duckdb::Identifier;

constexpr size_t kTablesAtOnce = 16;

ColumnList ColumnsOf(const arrow::FieldVector& fields) {
  const auto names = DuckNames(fields);
  ColumnList columns;
  for (size_t i = 0; i < fields.size(); ++i) {
    columns.AddColumn(duckdb::ColumnDefinition(names[i], DuckType(*fields[i])));
  }
  return columns;
}

duckdb::CreateTableInfo InfoOf(duckdb::SchemaCatalogEntry& schema, const std::string& table) {
  return {schema, Identifier(table)};
}

class TableEntry : public duckdb::TableCatalogEntry {
 public:
  TableEntry(duckdb::SchemaCatalogEntry& owner, duckdb::CreateTableInfo&& info)
      : TableCatalogEntry(owner.catalog, owner, info) {}

  duckdb::unique_ptr<duckdb::BaseStatistics> GetStatistics(ClientContext& /*context*/,
                                                           duckdb::column_t /*id*/) override {
    return nullptr;
  }
  duckdb::TableStorageInfo GetStorageInfo(ClientContext& /*context*/) override { return {}; }
  // Only a statement that changes rows asks.
  duckdb::vector<duckdb::column_t> GetRowIdColumns() const override {
    RefuseWriteTo(name.GetIdentifierName());
  }
};

// A table that a statement names.
class OpenedTable final : public TableEntry, public std::enable_shared_from_this<OpenedTable> {
 public:
  OpenedTable(duckdb::SchemaCatalogEntry& owner, const std::string& table, BoundScan scan)
      : TableEntry(owner, InfoOf(owner, table)),
        scan_(std::move(scan)),
        columns_(ColumnsOf(scan_.source->columns())) {}

  const ColumnList& GetColumns() const override { return columns_; }
  duckdb::virtual_column_map_t GetVirtualColumns() const override {
    return VirtualColumns(*scan_.source);
  }

  duckdb::TableFunction GetScanFunction(ClientContext& /*context*/,
                                        duckdb::unique_ptr<duckdb::FunctionData>& bound) override {
    auto scan = duckdb::make_uniq<BoundScan>(scan_);
    scan->entry = shared_from_this();
    duckdb::TableFunction function = ScanFunction();
    scan->Fit(function);
    bound = std::move(scan);
    return function;
  }
  using TableEntry::GetScanFunction;

 private:
  const BoundScan scan_;
  const ColumnList columns_;
};

// The columns of a namespace's tables. DuckDB asks for them in turn, so it opens some ahead.
class Listing {
 public:
  Listing(std::shared_ptr<Lake> lake, std::string schema, std::vector<std::string> tables)
      : lake_(std::move(lake)), schema_(std::move(schema)), tables_(std::move(tables)) {}

  const std::vector<std::string>& tables() const { return tables_; }

  const ColumnList& ColumnsAt(size_t place) {
    const std::scoped_lock lock(mutex_);
    while (columns_.size() < std::min(tables_.size(), place + kTablesAtOnce)) {
      columns_.push_back(std::async(std::launch::async, &Listing::Load, this, columns_.size()));
    }
    return columns_[place].get();
  }

 private:
  // One table that cannot be opened must not hide the others. A statement that names it says why.
  ColumnList Load(size_t place) const {
    auto columns = Catching([&]() -> arrow::Result<ColumnList> {
      ARROW_ASSIGN_OR_RAISE(const Table table, lake_->OpenTable({schema_}, tables_[place]));
      ARROW_ASSIGN_OR_RAISE(const Scan scan, table.NewScan());
      return ColumnsOf(scan.schema()->fields());
    });
    return std::move(columns).ValueOr(ColumnList());
  }

  const std::shared_ptr<Lake> lake_;
  const std::string schema_;
  const std::vector<std::string> tables_;
  std::mutex mutex_;
  std::vector<std::shared_future<ColumnList>> columns_;
};

// A table in one of DuckDB's listings.
class ListedTable final : public TableEntry {
 public:
  ListedTable(duckdb::SchemaCatalogEntry& owner, std::shared_ptr<Listing> listing, size_t place)
      : TableEntry(owner, InfoOf(owner, listing->tables()[place])),
        listing_(std::move(listing)),
        place_(place) {}

  // `duckdb_tables`, which is behind SHOW TABLES, asks for this and then counts the columns. That
  // count is not worth the opening of every table.
  duckdb::TableStorageInfo GetStorageInfo(ClientContext& /*context*/) override {
    is_only_named_ = true;
    return {};
  }

  const ColumnList& GetColumns() const override {
    return is_only_named_ ? no_columns_ : listing_->ColumnsAt(place_);
  }

  duckdb::TableFunction GetScanFunction(
      ClientContext& /*context*/, duckdb::unique_ptr<duckdb::FunctionData>& /*bound*/) override {
    throw duckdb::NotImplementedException("name the table " + name + " to read it");
  }
  using TableEntry::GetScanFunction;

 private:
  const std::shared_ptr<Listing> listing_;
  const size_t place_;
  const ColumnList no_columns_;
  bool is_only_named_ = false;
};

}  // namespace

void RefuseWriteTo(const std::string& name) {
  throw duckdb::NotImplementedException(
      "cannot write to " + name +
      ": calve only reads Iceberg tables. To keep rows, use COPY ... TO, or create a "
      "table of DuckDB's own under another name");
}

std::unique_ptr<NamespaceEntry> NamespaceEntry::Make(duckdb::Catalog& owner,
                                                     const std::string& name,
                                                     std::shared_ptr<Lake> lake) {
  duckdb::CreateSchemaInfo info;
  info.SetQualifiedName(duckdb::QualifiedName(owner.GetName(), Identifier(name), Identifier()));
  return std::make_unique<NamespaceEntry>(owner, info, std::move(lake));
}

void NamespaceEntry::Refuse() const { RefuseWriteTo(catalog.GetName() + "." + name); }

duckdb::idx_t NamespaceEntry::OidOf(const std::string& table) {
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = oids_.try_emplace(table);
  if (is_new) entry->second = duckdb::DatabaseManager::Get(catalog.GetDatabase()).NextOid();
  return entry->second;
}

NamespaceEntry::Entry NamespaceEntry::FindTable(ClientContext& context, const Namespace& levels,
                                                const duckdb::EntryLookupInfo& lookup) {
  const std::string& table = lookup.GetEntryName();
  const Travel travel = TravelOf(context, lookup);
  Client& client = Client::Of(context);
  std::vector<std::string> parts = levels;
  parts.insert(parts.begin(), catalog.GetName().GetIdentifierName());
  parts.push_back(table);
  const std::string full_name = Catalog::JoinName(parts);
  // After any USE, DuckDB looks in `main` too. A catalog may answer for a namespace that it does
  // not have with a refusal.
  const bool is_absent =
      (name == DEFAULT_SCHEMA && !lake_->FindSchema(DEFAULT_SCHEMA).ValueOr(std::nullopt)) ||
      Catalog::IsNotFound(client.Open(context, full_name).status());
  if (is_absent) {
    client.NoteMiss({table, travel});
    return nullptr;
  }
  client.ForgetMiss();
  const auto entry =
      std::make_shared<OpenedTable>(*this, table, BoundScan(context, full_name, travel));
  entry->oid = OidOf(table);
  client.Keep(entry);
  return entry.get();
}

NamespaceEntry::Entry NamespaceEntry::LookupEntry(Transaction transaction,
                                                  const duckdb::EntryLookupInfo& lookup) {
  if (lookup.GetCatalogType() != duckdb::CatalogType::TABLE_ENTRY) return nullptr;
  return FindTable(transaction.GetContext(), {name.GetIdentifierName()}, lookup);
}

void NamespaceEntry::Scan(ClientContext& context, duckdb::CatalogType type, const Visit& visit) {
  if (type != duckdb::CatalogType::TABLE_ENTRY) return;
  const std::string& schema = name.GetIdentifierName();
  const auto listing =
      std::make_shared<Listing>(lake_, schema, ValueOrThrow(lake_->TablesIn(schema)));
  for (size_t i = 0; i < listing->tables().size(); ++i) {
    const auto entry = std::make_shared<ListedTable>(*this, listing, i);
    entry->oid = OidOf(listing->tables()[i]);
    Client::Of(context).Keep(entry);
    visit(*entry);
  }
}

}  // namespace calve::sql
