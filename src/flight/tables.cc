#include "flight/tables.h"

namespace calve::flight {

ServedTables::ServedTables(Runtime runtime, const FlightServerOptions& options)
    : runtime_(std::move(runtime)), locations_(options.tables), storage_(options.storage) {}

Status ServedTables::CheckAll() {
  for (const auto& [name, location] : locations_) {
    if (name.empty()) return Status::Invalid("a table's name cannot be empty");
    ARROW_RETURN_NOT_OK(Open(name, /*with_notices=*/true));
  }
  return Status::OK();
}

Status ServedTables::CheckServes(const std::string& name, const std::string& uuid) {
  if (!locations_.contains(name)) {
    return Denied("the ticket is for the table '" + name +
                  "', which this server was not started with");
  }
  if (const std::scoped_lock lock(mutex_); met_.contains({name, uuid})) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const Table table, Open(name));
  if (table.uuid() == uuid) return Status::OK();
  return Denied("the ticket is for another table than this server's '" + name + "': its uuid is " +
                uuid + ", not " + table.uuid());
}

Result<Table> ServedTables::Open(const std::string& name, bool with_notices) {
  const auto location = locations_.find(name);
  if (location == locations_.end()) {
    return Status::KeyError("this server has no table named '", name, "'");
  }
  StorageOptions storage = storage_;
  if (!with_notices) storage.on_notice = nullptr;
  ARROW_ASSIGN_OR_RAISE(Table table, Table::Open(runtime_, location->second, storage));
  const std::scoped_lock lock(mutex_);
  met_.emplace(name, table.uuid());
  return table;
}

}  // namespace calve::flight
