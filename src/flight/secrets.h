#pragma once

#include <arrow/flight/server_middleware.h>

#include <memory>
#include <string>
#include <string_view>

#include "flight/errors.h"

namespace calve::flight {

/// HMAC-SHA256, as 64 hexadecimal digits in lower case.
Result<std::string> Sign(std::string_view secret, std::string_view text);
/// Takes the same time wherever two texts of one length differ.
bool SameInConstantTime(std::string_view left, std::string_view right);

Result<std::string> RandomSecret();
/// The secret that one user's servers share on one machine, from a file that only that user reads.
Result<std::string> ReadUserSecret();
/// The same, after making the file if there is none.
Result<std::string> MakeUserSecret();

/// Refuses what cannot stand in a header.
Status CheckToken(std::string_view token);
/// Refuses every call that lacks the header `authorization: Bearer TOKEN`.
Result<std::shared_ptr<rpc::ServerMiddlewareFactory>> RequireToken(const std::string& token);

}  // namespace calve::flight
