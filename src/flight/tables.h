#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "calve/catalog.h"
#include "calve/flight.h"
#include "flight/errands.h"
#include "flight/errors.h"

namespace calve::flight {

/// The tables that a server was started with, one by one or as a catalog. The options must outlive
/// it. Thread-safe once started.
class ServedTables {
 public:
  ServedTables(Runtime runtime, const FlightServerOptions& options);

  /// Logs in and opens each single table, and is alone in passing on the notices of that.
  Status Start();
  /// As it is now. One that the catalog refuses is missing, and the cause goes to `on_notice`.
  Result<Table> Open(const rpc::ServerCallContext& call, const std::string& name);
  /// Refuses a table that is not served under this name. Reads nothing for a single table that it
  /// has met, or for a catalog's that it has met lately.
  Status CheckServes(const rpc::ServerCallContext& call, const std::string& name,
                     const std::string& uuid);
  /// Starts a shard of a table that has been checked.
  Result<std::shared_ptr<Reader>> Run(const rpc::ServerCallContext& call, const std::string& name,
                                      const Shard& shard, const RunOptions& options);
  /// The names that the catalog has now, if one is served.
  Result<std::vector<std::string>> InCatalog(const rpc::ServerCallContext& call) const;

 private:
  using Clock = std::chrono::steady_clock;

  Result<Table> Find(const rpc::ServerCallContext& call, const std::string& name);
  void Meet(const std::string& name, const Table& table);
  /// Forgets the table, and gives what a client is told.
  Status Missing(const std::string& name, const Status& cause);
  void LogDenial(const Status& status) const;

  const Runtime runtime_;
  const FlightServerOptions& options_;
  std::optional<Catalog> catalog_;
  Errands errands_;
  std::mutex mutex_;
  // Until when, by name and uuid: a table may be replaced while its tickets are still good.
  std::map<std::pair<std::string, std::string>, Clock::time_point> met_;
};

}  // namespace calve::flight
