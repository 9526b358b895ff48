#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "calve/flight.h"
#include "flight/errors.h"

namespace calve::flight {

constexpr size_t kMostTicketBytes = size_t{16} << 20U;

/// What a worker is asked to do.
struct Order {
  std::string table;
  /// Empty where the table has none.
  std::string table_uuid;
  Shard shard;
  /// How many shards of its scan, this one included, share the worker's threads.
  int64_t sharers = 1;
  /// Rows at the start that the client already has.
  int64_t rows_to_skip = 0;
};

/// Issues and checks tickets. Immutable and thread-safe.
class TicketOffice {
 public:
  /// With no secret given: a server with workers signs with its user's, if they are all on
  /// loopback; one without signs with a random one, and honours its user's too.
  static Result<TicketOffice> Make(const FlightServerOptions& options, bool workers_are_local);

  /// An endpoint with no locations yet.
  Result<rpc::FlightEndpoint> Issue(const Order& order) const;
  /// Gives a ticket that has not expired its whole lifetime again.
  Result<rpc::FlightEndpoint> Renew(rpc::FlightEndpoint endpoint) const;
  /// Parses nothing of a ticket's content before its signature has been checked.
  Result<Order> Redeem(std::string_view ticket) const;

 private:
  struct Opened;

  Result<Opened> Open(std::string_view ticket) const;

  std::string secret_;
  bool honours_user_secret_ = false;
  std::chrono::seconds lifetime_{};
};

/// The ticket for the same rows, less the first `rows`. It takes no secret to ask for less.
rpc::Ticket ResumeAfter(int64_t rows, const rpc::Ticket& ticket);

}  // namespace calve::flight
