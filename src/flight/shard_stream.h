#pragma once

#include <arrow/flight/server.h>

#include <cstdint>
#include <memory>

#include "calve/reader.h"
#include "flight/admission.h"

namespace calve::flight {

/// A reader's rows, less the first `rows_to_skip`, in messages that any gRPC client accepts.
std::unique_ptr<rpc::FlightDataStream> StreamRows(std::shared_ptr<Reader> reader,
                                                  int64_t rows_to_skip,
                                                  std::unique_ptr<Admission::Seat> seat);

}  // namespace calve::flight
