#pragma once

#include <optional>
#include <string>

#include "io/credentials.h"
#include "io/remote/settings.h"

namespace calve::io {

/// A storage account, as the settings describe it. A plain value.
struct AzureAccount {
  std::string name;
  /// The URL of its blob service, with no trailing slash.
  std::string endpoint;
  /// Whether only a catalog names that endpoint, and it is not the account's own at Azure.
  bool unvouched = false;
  /// Unset where the settings have none for this account.
  std::optional<Credentials> credentials;
};

/// `host` is what follows the `@` in a location, and may be empty. As a table may name any host,
/// one outside Azure is refused unless the settings give the endpoint.
Result<AzureAccount> FindAzureAccount(const Settings& settings, const std::string& host);

}  // namespace calve::io
