#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/credentials.h"
#include "io/http/retry.h"

// Asking an identity service for credentials. Every call blocks: see `RenewedCredentials`.
namespace calve::io {

using Form = std::vector<std::pair<std::string, std::string>>;

/// `name=value&...`, escaped, without the fields that are empty.
std::string EncodeForm(const Form& form);
HttpRequest PostForm(std::string url, const Form& form);

/// The last reply, after a few retries where faults are transient.
HttpResponse AskService(const Transport& transport, const HttpRequest& request);

/// From now until a time like 2026-01-31T12:00:00Z; zero where the text is no such time.
double SecondsUntil(const std::string& time);

/// The bearer token in an OAuth2 service's reply. A failure names `source`, and none of `secrets`.
Result<Credentials> ParseOAuthReply(const HttpResponse& response, const std::string& source,
                                    const std::vector<std::string>& secrets);

}  // namespace calve::io
