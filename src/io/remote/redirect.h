#pragma once

#include <cstdint>
#include <string>

#include "io/http/message.h"

// Which redirects are followed, and with what. No I/O.
namespace calve::io {

/// The absolute URL to which a reply redirects a request for `url`, or empty.
std::string RedirectTarget(const HttpResponse& response, const std::string& url);

enum class Redirected : uint8_t { kNot, kWhole, kWithoutLogin };

/// Points `request` where `response` says, if that is safe. It goes whole to its own origin, or
/// from http to https on its host. Only a GET goes elsewhere, with no signature and none of its
/// headers. Nothing goes from https to http.
Redirected FollowRedirect(const HttpResponse& response, HttpRequest& request);

/// Whether `to` has the host and port of `from`, and its scheme or https.
bool KeepsOrigin(const std::string& from, const std::string& to);

}  // namespace calve::io
