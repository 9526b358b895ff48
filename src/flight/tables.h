#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "calve/flight.h"
#include "calve/table.h"
#include "flight/errors.h"

namespace calve::flight {

/// The tables that a server was started with. Thread-safe.
class ServedTables {
 public:
  ServedTables(Runtime runtime, const FlightServerOptions& options);

  /// Opens each one, and is alone in passing on the notices of that.
  Status CheckAll();
  /// As it is now.
  Result<Table> Open(const std::string& name, bool with_notices = false);
  /// Refuses a table that is not, and never was, the one served under this name. Reads nothing
  /// for one that it has met.
  Status CheckServes(const std::string& name, const std::string& uuid);

 private:
  const Runtime runtime_;
  const std::map<std::string, std::string> locations_;
  const StorageOptions storage_;
  std::mutex mutex_;
  // Names with their uuids: a table may be replaced while its tickets are still good.
  std::set<std::pair<std::string, std::string>> met_;
};

}  // namespace calve::flight
