#pragma once

#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "calve/catalog.h"
#include "calve/flight.h"
#include "flight/errors.h"

namespace calve::flight {

/// The tables that a server was started with, one by one or as a catalog. The options must outlive
/// it. Thread-safe once started.
class ServedTables {
 public:
  ServedTables(Runtime runtime, const FlightServerOptions& options);

  /// Logs in and opens each single table, and is alone in passing on the notices of that.
  Status Start();
  /// As it is now.
  Result<Table> Open(const std::string& name, bool with_notices = false);
  /// Refuses a table that is not, and never was, the one served under this name. Reads nothing
  /// for one that it has met.
  Status CheckServes(const std::string& name, const std::string& uuid);
  /// The names that the catalog has now, if one is served.
  Result<std::vector<std::string>> InCatalog() const;

 private:
  Result<Table> Find(const std::string& name, bool with_notices) const;

  const Runtime runtime_;
  const FlightServerOptions& options_;
  std::optional<Catalog> catalog_;
  std::mutex mutex_;
  // Names with their uuids: a table may be replaced while its tickets are still good.
  std::set<std::pair<std::string, std::string>> met_;
};

}  // namespace calve::flight
