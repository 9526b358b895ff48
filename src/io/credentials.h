#pragma once

#include <functional>
#include <limits>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "runtime/resources.h"

namespace calve::io {

class RequestSigner;

/// A plain value. With nothing set, requests are anonymous.
struct Credentials {
  /// S3's keys, or an Azure account's name and key.
  std::string access_key_id;
  std::string secret_access_key;
  /// S3's session token, GCS's OAuth2 token, or an Azure shared access signature (SAS).
  std::string token;
  /// Where they came from, for errors: "the AWS_* variables", say. No secret.
  std::string source;
  /// Seconds for which they hold, from when they were fetched.
  double lifetime = std::numeric_limits<double>::infinity();
  /// On Azure: `token` is an OAuth2 token, not a SAS.
  bool bearer = false;
  /// A catalog gave them, so they may go wherever it says.
  bool vended = false;
  /// If set, it stands for the keys, and each request goes by it.
  std::shared_ptr<RequestSigner> signer;

  bool anonymous() const { return access_key_id.empty() && token.empty() && !signer; }
};
using CredentialsPtr = std::shared_ptr<const Credentials>;

/// Asked before every attempt, so credentials may change during a scan and differ by prefix.
/// Thread-safe.
class CredentialProvider {
 public:
  using Callback = std::function<void(Result<CredentialsPtr>)>;

  virtual ~CredentialProvider() = default;

  /// Never blocks. `done` runs exactly once, as a store's callback does. `uri` is as the table
  /// spells it, after relocation. A provider that is given to `OpenStore` may answer null where it
  /// has nothing for `uri`: the store's own settings then decide.
  virtual void Get(std::string_view uri, std::stop_token stop, Callback done) = 0;

  /// Tells the provider that a store found these expired. Returns whether `Get` may have others.
  /// They may be another provider's.
  virtual bool Expire(const CredentialsPtr& credentials) = 0;
};

std::shared_ptr<CredentialProvider> FixedCredentials(Credentials credentials);

/// Asks `first`, and `second` where that answers null. `first` may itself be null.
std::shared_ptr<CredentialProvider> FirstOf(std::shared_ptr<CredentialProvider> first,
                                            std::shared_ptr<CredentialProvider> second);

/// Calls `fetch`, which may block, on `resources.waiting`: at first use, and again shortly before
/// the result expires, one call at a time. Requests wait only while nothing valid is at hand.
/// An anonymous result holds until it is expired, and is a failure after one that was not.
std::shared_ptr<CredentialProvider> RenewedCredentials(const runtime::Resources& resources,
                                                       std::function<Result<Credentials>()> fetch);

/// The same, but shared by all on this runtime who give the same `identity`, while `files` stay as
/// they are. The two must settle all that `fetch` does, and `fetch` must not own the resources.
std::shared_ptr<CredentialProvider> SharedCredentials(const runtime::Resources& resources,
                                                      std::string identity,
                                                      const std::vector<std::string>& files,
                                                      std::function<Result<Credentials>()> fetch);

}  // namespace calve::io
