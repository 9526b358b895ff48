#pragma once

#include <arrow/flight/server_middleware.h>

#include <memory>
#include <string>

#include "flight/errors.h"

namespace calve::flight {

/// Refuses every call that lacks the header `authorization: Bearer TOKEN`.
Result<std::shared_ptr<rpc::ServerMiddlewareFactory>> RequireToken(const std::string& token);

}  // namespace calve::flight
