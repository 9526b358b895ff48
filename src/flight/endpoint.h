#pragma once

#include <arrow/record_batch.h>

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <vector>

#include "calve/flight.h"
#include "flight/address.h"

namespace calve::flight {

/// Where a client may fetch an endpoint that it had from `coordinator`. After TLS, never in clear.
Result<std::vector<Address>> UsableLocations(const rpc::FlightEndpoint& endpoint,
                                             const Address& coordinator);

/// The client's side of one endpoint: its rows, each once, from whichever locations can give them.
/// `Read` is for one thread, and the rest for any. The options must outlive it.
class Endpoint {
 public:
  using Consumer = std::function<Status(const std::shared_ptr<arrow::RecordBatch>&)>;

  Endpoint(rpc::Ticket ticket, std::vector<Address> locations,
           std::shared_ptr<arrow::Schema> schema, const FlightReadOptions& options);

  /// `consume` may fail only once `stop` has been requested.
  Status Read(const Consumer& consume, const std::stop_token& stop);
  /// Has the ticket's life extended if it may still be needed, and if any location will.
  void Renew(const std::stop_token& stop);
  /// The streams that were asked for.
  int64_t attempts() const { return attempts_; }

 private:
  Status ReadFrom(const Address& location, const Consumer& consume, const std::stop_token& stop);
  rpc::Ticket ticket() const;

  const std::vector<Address> locations_;
  const std::shared_ptr<arrow::Schema> schema_;
  const FlightReadOptions& options_;
  int64_t rows_ = 0;
  std::atomic<size_t> current_ = 0;
  std::atomic<int64_t> attempts_ = 0;
  std::atomic<bool> is_finished_ = false;
  mutable std::mutex mutex_;
  rpc::Ticket ticket_;
};

}  // namespace calve::flight
