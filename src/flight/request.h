#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "calve/flight.h"
#include "flight/errors.h"

namespace calve::flight {

/// What a descriptor asks for.
struct Request {
  std::string table;
  ScanOptions scan;
  std::optional<Planning> planning;
  std::optional<int64_t> shards;
  /// How many endpoints the client will read at once.
  int64_t streams = 1;
  Assignment assignment = Assignment::kGreedy;
  bool ordered = false;
};

/// What the descriptor does not say is as in `defaults`.
Result<Request> ParseRequest(const rpc::FlightDescriptor& descriptor, Request defaults);
/// Leaves sharing out to the server.
rpc::FlightDescriptor DescribeScan(const std::string& table, const FlightReadOptions& options);

/// A FlightInfo's `app_metadata`.
struct PlanNotes {
  static Result<PlanNotes> FromJson(std::string_view json);
  std::string ToJson(Planning planning) const;

  std::optional<int64_t> snapshot_id;
  /// In seconds. Unlike an expiration time, it means the same by any clock.
  int64_t ticket_lifetime = 0;
};

}  // namespace calve::flight
