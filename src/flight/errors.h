#pragma once

#include <arrow/flight/types.h>

#include <string>
#include <string_view>

#include "base/status.h"

// How failures cross the wire.
namespace calve::flight {

namespace rpc = arrow::flight;

/// UNAVAILABLE, marked so that a client can tell a full server from a lost one.
Status Busy(const std::string& message);
/// PERMISSION_DENIED.
Status Denied(const std::string& message);
/// UNIMPLEMENTED, for a call or an action that a Flight SQL client may be the one to ask for.
Status NotServed(std::string_view what);
/// Fails where a descriptor's command or a ticket is a message of Flight SQL's.
Status RefuseFlightSql(std::string_view message);
/// The same failure, short enough for gRPC's trailers, past whose limit a client gets no message.
Status ForClient(const Status& status);

bool IsBusy(const Status& status);
/// Whether the connection or the server failed, rather than the request.
bool IsLost(const Status& status);
/// A call's failure as `where: message`, in the server's words or ours, and never gRPC's.
Status FromServer(std::string_view where, const Status& status);

}  // namespace calve::flight
