#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/json.h"
#include "calve/options.h"
#include "io/credentials.h"
#include "io/http/client.h"
#include "io/http/retry.h"
#include "io/remote/settings.h"

namespace calve::catalog {

/// Who signs requests to an AWS service, and for which.
struct AwsSigner {
  std::string service;
  std::string region;
  std::shared_ptr<io::CredentialProvider> credentials;
  /// Whether it is the catalog that asks for signatures, and not the user.
  bool unvouched = false;
};

/// Takes keys from the properties under `prefix`, such as "glue.", else from those under "client.",
/// else from where the AWS tools would. An empty `region` is looked for in the same places.
Result<AwsSigner> FindAwsSigner(const runtime::Resources& resources, const io::Settings& settings,
                                std::string_view prefix, std::string service,
                                const std::string& region);

/// `url` without trailing slashes, unless it is unfit for requests or for errors. `key` names it.
Result<std::string> CheckUrl(std::string_view key, std::string url);

/// An HTTP service that speaks JSON. It keeps the secrets that it knows out of errors. Thread-safe.
class Service {
 public:
  /// Takes time-outs, retries, certificates and secrets from `properties`.
  static Result<std::unique_ptr<Service>> Make(const Properties& properties);
  Service(io::HttpOptions options, const io::RetryPolicy& retry)
      : retry_(retry), http_(std::move(options)) {}

  /// Blocks, and retries what is transient unless `once`. Fails only where no whole reply came.
  Result<io::HttpResponse> Send(io::HttpRequest request, const std::optional<AwsSigner>& signer,
                                bool once = false);

  /// The JSON object of a 2xx reply. Any other gives a failure with the URL, the status and the
  /// server's words, which `io::IsNotFound` and `io::IsAccessDenied` recognise.
  Result<JsonDocument> Parse(const io::HttpRequest& request,
                             const io::HttpResponse& response) const;

  void AddSecret(const std::string& secret);
  void AddSecrets(const Properties& properties);
  /// A server's words, fit for one line of an error.
  std::string Quotable(std::string text) const;

 private:
  Status Sign(const AwsSigner& signer, io::HttpRequest& request);

  const io::RetryPolicy retry_;
  io::HttpClient http_;
  mutable std::mutex mutex_;
  std::set<std::string> secrets_;
};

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
