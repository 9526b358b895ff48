#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "io/remote/service.h"
#include "io/remote/settings.h"
#include "io/s3/identity.h"

// What the catalogs that speak HTTP share.
namespace calve::catalog {

/// Takes time-outs, retries, certificates and secrets from `settings`. For a service of AWS's, by
/// `aws` or by its `uri`, the certificates and the proxy for AWS apply too.
Result<std::shared_ptr<io::Service>> MakeService(const runtime::Resources& resources,
                                                 const io::Settings& settings,
                                                 const io::AwsIdentity* aws = nullptr);

/// Signs requests to an AWS service. Thread-safe.
struct AwsSigner {
  std::string service;
  std::string region;
  std::shared_ptr<io::CredentialProvider> credentials;
  /// Whether it is the catalog that asks for signatures, and not the user.
  bool unvouched = false;

  /// Blocks while keys are fetched.
  Status Sign(io::HttpRequest& request) const;
  /// With what `credentials` gave.
  Status Sign(io::HttpRequest& request, const io::CredentialsPtr& keys) const;
};

/// The same failure, with "; `remedy`" after its message.
Status WithRemedy(const Status& status, std::string_view remedy);

/// Visits the items under `items_key` on every page of a listing, and refuses pages that go round
/// in a circle. `fetch` is given what the last page had under `token_key`, which is empty at first.
Status ForEachListed(const std::function<Result<JsonDocument>(const std::string& token)>& fetch,
                     std::string_view items_key, std::string_view token_key,
                     const std::function<Status(Json)>& visit);

}  // namespace calve::catalog
