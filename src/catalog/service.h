#pragma once

#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "io/remote/service.h"
#include "io/remote/settings.h"

// What the catalogs that speak HTTP share.
namespace calve::catalog {

/// Takes time-outs, retries, certificates and secrets from `settings`.
Result<std::shared_ptr<io::Service>> MakeService(const io::Settings& settings);

/// For a provider of the credentials by which a catalog is called. What a catalog vends is renewed
/// on the runtime's blocking threads, and a few such renewals at once would leave none to fetch
/// these.
runtime::Resources WithOwnThreads(runtime::Resources resources);

/// Blocks.
Result<io::CredentialsPtr> Await(io::CredentialProvider& provider, const std::stop_token& stop);

/// Signs requests to an AWS service. Thread-safe.
struct AwsSigner {
  std::string service;
  std::string region;
  std::shared_ptr<io::CredentialProvider> credentials;
  /// Whether it is the catalog that asks for signatures, and not the user.
  bool unvouched = false;

  /// Blocks while keys are fetched.
  Status Sign(io::HttpRequest& request) const;
};

/// See `io::ParseAwsIdentity`.
Result<AwsSigner> FindAwsSigner(const runtime::Resources& resources, const io::Settings& settings,
                                const std::string& prefix, std::string service,
                                const std::string& region);

/// The same failure, with "; `remedy`" after its message.
Status WithRemedy(const Status& status, std::string_view remedy);

/// Follows a listing's page tokens, and refuses those that go round in a circle.
class Pages {
 public:
  /// Whether there is a page after the one that `reply` is. `key` names its token.
  Result<bool> Advance(Json reply, std::string_view key);
  /// Empty for the first page.
  const std::string& token() const { return token_; }

 private:
  std::string token_;
  std::set<std::string> seen_;
};

}  // namespace calve::catalog
