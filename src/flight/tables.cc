#include "flight/tables.h"

#include <algorithm>

namespace calve::flight {
namespace {

// A catalog's tables come and go without end. One that is forgotten is only opened again.
constexpr size_t kMostMet = 10'000;
constexpr size_t kLongestName = 4096;
// For so long a table that has left the catalog may still be served.
constexpr std::chrono::seconds kLongestTrust{60};

// The catalog's own words for these may tell of more than is served.
bool IsWithheld(const Status& status) {
  return Catalog::IsNotFound(status) || Catalog::IsAccessDenied(status);
}

}  // namespace

ServedTables::ServedTables(Runtime runtime, const FlightServerOptions& options)
    : runtime_(std::move(runtime)), options_(options) {}

Status ServedTables::Start() {
  if (options_.serve_catalog) {
    ARROW_ASSIGN_OR_RAISE(catalog_, Catalog::Open(runtime_, options_.storage));
  }
  for (const auto& [name, location] : options_.tables) {
    if (name.empty()) return Status::Invalid("a table's name cannot be empty");
    ARROW_ASSIGN_OR_RAISE(const Table table, Table::Open(runtime_, location, options_.storage));
    Meet(name, table);
  }
  return Status::OK();
}

Status ServedTables::CheckServes(const rpc::ServerCallContext& call, const std::string& name,
                                 const std::string& uuid) {
  {
    const std::scoped_lock lock(mutex_);
    const auto met = met_.find({name, uuid});
    if (met != met_.end() && Clock::now() < met->second) return Status::OK();
  }
  const Result<Table> table = Open(call, name);
  if (table.status().IsKeyError()) {
    return Denied("the ticket is for the table '" + name + "', which this server " +
                  (catalog_ ? "does not find in its catalog" : "was not started with"));
  }
  ARROW_RETURN_NOT_OK(table);
  if (table->uuid() == uuid) return Status::OK();
  return Denied("the ticket is for another table than this server's '" + name + "': its uuid is " +
                uuid + ", not " + table->uuid());
}

Result<std::shared_ptr<Reader>> ServedTables::Run(const rpc::ServerCallContext& call,
                                                  const std::string& name, const Shard& shard,
                                                  const RunOptions& options) {
  // It may ask the catalog for credentials.
  auto reader = errands_.Run(
      call, [runtime = runtime_, shard, options] { return shard.Run(runtime, options); });
  if (options_.tables.contains(name) || !IsWithheld(reader.status())) return reader;
  return Missing(name, reader.status());
}

Result<Table> ServedTables::Open(const rpc::ServerCallContext& call, const std::string& name) {
  ARROW_ASSIGN_OR_RAISE(Table table, Find(call, name));
  Meet(name, table);
  return table;
}

void ServedTables::Meet(const std::string& name, const Table& table) {
  const std::scoped_lock lock(mutex_);
  if (met_.size() == kMostMet) met_.clear();
  met_[{name, table.uuid()}] =
      options_.tables.contains(name)
          ? Clock::time_point::max()
          : Clock::now() + std::min(kLongestTrust, options_.ticket_lifetime);
}

Result<Table> ServedTables::Find(const rpc::ServerCallContext& call, const std::string& name) {
  if (const auto given = options_.tables.find(name); given != options_.tables.end()) {
    StorageOptions storage = options_.storage;
    storage.on_notice = nullptr;
    return errands_.Run(call, [runtime = runtime_, location = given->second, storage] {
      return Table::Open(runtime, location, storage);
    });
  }
  if (!catalog_ || name.size() > kLongestName ||
      Catalog::SplitName(name).ValueOr(Namespace()).size() < 2) {
    return Missing(name, Status::OK());
  }
  Result<Table> table =
      errands_.Run(call, [catalog = *catalog_, name] { return catalog.OpenTable(name); });
  if (IsWithheld(table.status())) return Missing(name, table.status());
  return table;
}

Status ServedTables::Missing(const std::string& name, const Status& cause) {
  LogDenial(cause);
  const std::scoped_lock lock(mutex_);
  auto met = met_.lower_bound({name, ""});
  while (met != met_.end() && met->first.first == name) met = met_.erase(met);
  return Status::KeyError("this server has no table named '", name, "'",
                          catalog_ ? "; it serves a catalog's, each as namespace.table" : "");
}

void ServedTables::LogDenial(const Status& status) const {
  const auto& log = options_.storage.on_notice;
  if (log && Catalog::IsAccessDenied(status)) log(status.message());
}

Result<std::vector<std::string>> ServedTables::InCatalog(const rpc::ServerCallContext& call) const {
  if (!catalog_) return std::vector<std::string>();
  auto names = errands_.Run(call, [catalog = *catalog_, log = options_.storage.on_notice] {
    return catalog.AllTables({}, log);
  });
  if (!Catalog::IsAccessDenied(names.status())) return names;
  LogDenial(names.status());
  return Denied("this server may not list its catalog's tables");
}

}  // namespace calve::flight
