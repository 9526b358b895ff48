#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/credentials.h"
#include "io/http/retry.h"
#include "io/store.h"

namespace calve::io {

struct Place {
  /// Or container.
  std::string bucket;
  /// Literal.
  std::string key;
  /// The store's URL for this place, with no secret in it.
  std::string endpoint;
  /// On S3 the bucket's region, on Azure the account: what a signature is made for.
  std::string realm;
  /// Where a catalog chose the endpoint, and not the user or the cloud: the setting by which the
  /// user could choose it too. Else empty.
  std::string unvouched;
};

/// `SCHEME://BUCKET/KEY`, cut up. The bucket is empty where `uri` has another form.
Place SplitUri(std::string_view uri);

/// What a reply other than 2xx says. Each member is empty where the reply does not have it.
struct ServerError {
  std::string code;
  std::string message;
  /// Where the bucket is, if elsewhere.
  std::string region;
  std::optional<int64_t> object_size;
  /// Newer credentials might be accepted.
  bool expired = false;
  /// Worth a retry, whatever the HTTP status.
  bool transient = false;
  /// For a fault of the settings that the HTTP status would misname.
  std::string remedy;
  /// Goes after the usual remedy for a denial.
  std::string hint;
};

struct ListPage {
  std::vector<std::string> keys;
  /// By key, as for a `CacheKey`.
  std::map<std::string, std::string> editions;
  /// Empty on the last page.
  std::string next_token;
};

/// What tells one kind of object store from another. Implementations are thread-safe.
class Protocol {
 public:
  /// For errors, which name the settings that may mend them.
  struct Traits {
    /// What the names of its properties start with.
    std::string_view prefix;
    std::string_view address_settings;
    std::string_view credential_settings;
    /// Whether a range may count from the object's end.
    bool reads_tails = true;
  };

  virtual ~Protocol() = default;

  virtual Traits traits() const = 0;
  /// Asked before each attempt. A failure names the URI, but no secret in it.
  virtual Result<Place> Locate(std::string_view uri) = 0;
  /// As `Store::SiteOf`. It must not change while the store runs.
  virtual Result<std::string> SiteOf(std::string_view uri) {
    return Locate(uri).Map([](const Place& place) { return place.endpoint; });
  }

  /// `range` is a Range header's value, or empty for the whole object.
  virtual Result<HttpRequest> ReadObject(const Place& place, const std::string& range,
                                         const Credentials& credentials) = 0;
  /// Asks for the keys that start with `place.key` and have no further slash.
  virtual Result<HttpRequest> ListFolder(const Place& place, const std::string& page_token,
                                         const Credentials& credentials) = 0;

  virtual Result<ListPage> ParsePage(std::string_view body) const = 0;
  virtual ServerError ParseError(const HttpResponse& response) const = 0;

  /// Notes where an error says the bucket is. Returns whether `Locate` now knows better.
  virtual bool Follow(const Place& /*place*/, const ServerError& /*error*/) { return false; }
  /// Where an error says only that the bucket is elsewhere, a request whose reply may say where.
  virtual std::optional<HttpRequest> AskWhere(const Place& /*place*/, const ServerError& /*error*/,
                                              const Credentials& /*credentials*/) {
    return std::nullopt;
  }
};

/// Objects over HTTP, with retries, resumed ranges, hedges and counters.
std::shared_ptr<Store> MakeRemoteStore(std::unique_ptr<Protocol> protocol,
                                       const Transport& transport,
                                       std::shared_ptr<CredentialProvider> credentials);

}  // namespace calve::io
