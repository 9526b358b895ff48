#pragma once

#include <memory>

#include "calve/flight.h"
#include "flight/address.h"

namespace calve::flight {

/// Reads the endpoints of a plan that `coordinator` made.
Result<std::shared_ptr<Reader>> ReadEndpoints(const rpc::FlightInfo& info,
                                              const Address& coordinator,
                                              const FlightReadOptions& options);

}  // namespace calve::flight
