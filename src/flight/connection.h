#pragma once

#include <arrow/flight/client.h>

#include <chrono>
#include <memory>
#include <stop_token>
#include <thread>

#include "calve/flight.h"
#include "flight/address.h"

namespace calve::flight {

/// A client's connection to one server. Its calls fail once the server has been silent for the
/// timeout, but wait any time for one that is only slow.
class Connection {
 public:
  /// Connects with the first call.
  static Result<std::unique_ptr<Connection>> To(const Address& address,
                                                const FlightReadOptions& options);

  rpc::FlightClient& client() const { return *client_; }
  /// With the token.
  const rpc::FlightCallOptions& call() const { return call_; }

 private:
  std::unique_ptr<rpc::FlightClient> client_;
  rpc::FlightCallOptions call_;
  std::jthread heartbeat_;
};

/// Paces a client that is refused for load, or finds no server. For one thread.
class Backoff {
 public:
  explicit Backoff(const FlightReadOptions& options);

  /// Waits before another try. False where it is time to give up, or it was stopped.
  bool Wait(bool is_busy, const std::stop_token& stop);

 private:
  std::chrono::steady_clock::time_point busy_deadline_;
  int tries_ = 0;
};

}  // namespace calve::flight
