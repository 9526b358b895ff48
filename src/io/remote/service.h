#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/json.h"
#include "calve/options.h"
#include "io/credentials.h"
#include "io/http/client.h"
#include "io/http/retry.h"

namespace calve::io {

/// A catalog or a token service, whose calls block, but for `Start`. It keeps out of errors the
/// secrets among its settings, and those that it has lately sent or been told of. Thread-safe.
class Service {
 public:
  /// See redirect.h for which are followed.
  enum class Redirects : uint8_t { kRefused, kFollowed };

  explicit Service(const Transport& transport, const Properties& settings = {},
                   Redirects redirects = Redirects::kRefused);

  /// The last reply, after retries of what is transient unless `once`.
  HttpResponse Send(HttpRequest request, bool once = false);
  /// The same without blocking. `done` runs as a client's does, and the service must last till
  /// then.
  void Start(HttpRequest request, bool once, HttpClient::Callback done);

  /// The JSON object of a 2xx reply. Any other gives a failure with the URL, the status and the
  /// server's words, which `IsNotFound` and `IsAccessDenied` recognise.
  Result<JsonDocument> Parse(const HttpRequest& request, const HttpResponse& response) const;

  /// Posts `form` to an OAuth2 service, for the bearer token of `source`.
  Result<Credentials> FetchToken(const std::string& url, const Form& form,
                                 const std::string& source, const std::stop_token& stop = {},
                                 HttpHeaders headers = {});
  Result<Credentials> ParseToken(const HttpRequest& request, const HttpResponse& response,
                                 const std::string& source) const;

  /// Takes the values whose names are those of secrets.
  void NoteSecrets(const Form& named);
  std::string Quotable(std::string text) const;

 private:
  struct Errand;

  void Run(const std::shared_ptr<Errand>& errand);

  const Transport transport_;
  const Redirects redirects_;
  HttpClient http_;
  mutable std::mutex mutex_;
  /// Those of the settings, which stay, and then the others, oldest first.
  std::vector<std::string> secrets_;
  size_t lasting_ = 0;
};

}  // namespace calve::io
