#pragma once

#include <memory>
#include <string>
#include <vector>

#include "catalog/rest/session.h"
#include "io/remote/signer.h"

namespace calve::catalog {

/// Where requests to S3 are signed, and what goes with each. A plain value.
struct SignerAddress {
  /// One or more. Each is given up for the next if it is not there.
  std::vector<std::string> urls;
  /// A table's own bearer token, or empty.
  std::string token;
  /// For a host that only the catalog names, which gets only what the catalog gave.
  bool without_login = false;
  /// With names in lower case.
  Properties headers;
  Properties properties;
};

/// Asks through the session. Where the signer allows it, all ranges of an object share one
/// signature for a while.
std::shared_ptr<io::RequestSigner> MakeRemoteSigner(std::shared_ptr<RestSession> session,
                                                    SignerAddress address);

/// The JSON object of headers under `key`, each with its values joined and its name in lower case.
Result<Properties> HeadersAt(Json json, std::string_view key);

}  // namespace calve::catalog
