#pragma once

#include <arrow/flight/types.h>
#include <arrow/result.h>
#include <arrow/status.h>

#include <string>
#include <string_view>

// How failures cross the wire.
namespace calve::flight {

namespace rpc = arrow::flight;
using arrow::Result;
using arrow::Status;

/// UNAVAILABLE, marked so that a client can tell a full server from a lost one.
Status Busy(const std::string& message);
/// PERMISSION_DENIED.
Status Denied(const std::string& message);
/// The same failure, short enough for gRPC's trailers, past whose limit a client gets no message.
Status ForClient(const Status& status);

bool IsBusy(const Status& status);
/// Whether the connection or the server failed, rather than the request.
bool IsLost(const Status& status);
/// A call's failure as `where: message`, less what Arrow and gRPC add for their own developers.
Status FromServer(std::string_view where, const Status& status);

}  // namespace calve::flight
