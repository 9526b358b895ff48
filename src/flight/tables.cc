#include "flight/tables.h"

namespace calve::flight {
namespace {

// A catalog's tables come and go without end. One that is forgotten is only opened again.
constexpr size_t kMostMet = 10'000;
constexpr size_t kLongestName = 4096;

}  // namespace

ServedTables::ServedTables(Runtime runtime, const FlightServerOptions& options)
    : runtime_(std::move(runtime)), options_(options) {}

Status ServedTables::Start() {
  if (options_.serve_catalog) {
    ARROW_ASSIGN_OR_RAISE(catalog_, Catalog::Open(runtime_, options_.storage));
  }
  for (const auto& [name, location] : options_.tables) {
    if (name.empty()) return Status::Invalid("a table's name cannot be empty");
    ARROW_RETURN_NOT_OK(Open(name, /*with_notices=*/true));
  }
  return Status::OK();
}

Status ServedTables::CheckServes(const std::string& name, const std::string& uuid) {
  if (const std::scoped_lock lock(mutex_); met_.contains({name, uuid})) return Status::OK();
  const Result<Table> table = Open(name);
  if (table.status().IsKeyError()) {
    return Denied("the ticket is for the table '" + name +
                  "', which this server was not started with");
  }
  ARROW_RETURN_NOT_OK(table);
  if (table->uuid() == uuid) return Status::OK();
  return Denied("the ticket is for another table than this server's '" + name + "': its uuid is " +
                uuid + ", not " + table->uuid());
}

Result<Table> ServedTables::Open(const std::string& name, bool with_notices) {
  ARROW_ASSIGN_OR_RAISE(Table table, Find(name, with_notices));
  const std::scoped_lock lock(mutex_);
  if (met_.size() == kMostMet) met_.clear();
  met_.emplace(name, table.uuid());
  return table;
}

Result<Table> ServedTables::Find(const std::string& name, bool with_notices) const {
  if (const auto location = options_.tables.find(name); location != options_.tables.end()) {
    StorageOptions storage = options_.storage;
    if (!with_notices) storage.on_notice = nullptr;
    return Table::Open(runtime_, location->second, storage);
  }
  if (catalog_ && name.size() <= kLongestName &&
      Catalog::SplitName(name).ValueOr(Namespace()).size() > 1) {
    Result<Table> table = catalog_->OpenTable(name);
    // The catalog's own words may tell of more than is served.
    if (!Catalog::IsNotFound(table.status())) return table;
  }
  return Status::KeyError("this server has no table named '", name, "'",
                          catalog_ ? "; it serves a catalog's, each as namespace.table" : "");
}

Result<std::vector<std::string>> ServedTables::InCatalog() const {
  return catalog_ ? catalog_->AllTables() : std::vector<std::string>();
}

}  // namespace calve::flight
