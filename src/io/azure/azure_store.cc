#include <arrow/util/base64.h>
#include <arrow/util/uri.h>
#include <fmt/chrono.h>

#include <ctime>
#include <pugixml.hpp>
#include <utility>

#include "encryption/cipher.h"
#include "io/azure/account.h"
#include "io/azure/entra.h"
#include "io/http/network.h"
#include "io/open_store.h"
#include "io/remote/protocol.h"

namespace calve::io {
namespace {

constexpr const char* kApiVersion = "2021-08-06";

// Not by strftime, whose names follow the host's locale.
std::string HttpDate() {
  return fmt::format("{:%a, %d %b %Y %H:%M:%S} GMT", fmt::gmtime(std::time(nullptr)));
}

// `query` is sorted by name, as the signature needs it.
Result<HttpRequest> Get(const Place& place, const std::string& path, const Form& query,
                        const std::string& range, const Credentials& credentials) {
  HttpRequest request{.url = place.endpoint + "/" + UrlEscape(path, "/"),
                      .headers = {{"x-ms-version", kApiVersion}}};
  if (!range.empty()) request.headers.emplace_back("Range", range);
  std::string parameters = EncodeQuery(query);
  if (!credentials.secret_access_key.empty()) {
    const std::string date = HttpDate();
    // The empty lines are for headers that are never sent.
    std::string text =
        fmt::format("GET\n\n\n\n\n\n\n\n\n\n\n{}\nx-ms-date:{}\nx-ms-version:{}\n/{}{}", range,
                    date, kApiVersion, place.realm,
                    request.url.substr(request.url.find('/', request.url.find("://") + 3)));
    for (const auto& [name, value] : query) {
      if (!value.empty()) text += fmt::format("\n{}:{}", name, value);
    }
    const Result<std::string> key = arrow::util::base64_decode(credentials.secret_access_key);
    if (!key.ok()) return Status::Invalid("the key from ", credentials.source, " is not Base64");
    ARROW_ASSIGN_OR_RAISE(const std::string signature, encryption::KeyedHash(*key, text));
    request.headers.emplace_back("x-ms-date", date);
    request.headers.emplace_back(
        "Authorization",
        fmt::format("SharedKey {}:{}", place.realm, arrow::util::base64_encode(signature)));
  } else if (credentials.bearer) {
    request.headers.emplace_back("Authorization", "Bearer " + credentials.token);
  } else if (const std::string& sas = credentials.token; !sas.empty()) {
    parameters.append(parameters.empty() ? "" : "&").append(sas, sas.starts_with('?') ? 1 : 0);
  }
  if (!parameters.empty()) request.url += "?" + parameters;
  return request;
}

struct Location {
  Place place;
  AzureAccount account;
};

Result<Location> Resolve(const Settings& settings, std::string_view uri) {
  Place place = SplitUri(uri);
  std::string host;
  if (const size_t at = place.bucket.find('@'); at != std::string::npos) {
    host = place.bucket.substr(at + 1);
    place.bucket.resize(at);
  }
  // The names of Azure's own containers start with a dollar sign.
  if (!IsPlainName(std::string_view(place.bucket).substr(place.bucket.starts_with('$') ? 1 : 0)) ||
      !(host.empty() || IsPlainName(host))) {
    return Status::Invalid(uri, ": expected abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/KEY");
  }
  Result<AzureAccount> account = FindAzureAccount(settings, host);
  if (!account.ok()) return Within(uri, account.status());
  place.endpoint = account->endpoint;
  place.realm = account->name;
  if (account->unvouched) place.unvouched = "adls.connection-string." + account->name;
  return Location{std::move(place), std::move(account).ValueUnsafe()};
}

// Answers null for an account that has no key or token in the settings.
class AccountCredentials final : public CredentialProvider {
 public:
  explicit AccountCredentials(Settings settings) : settings_(std::move(settings)) {}

  void Get(std::string_view uri, std::stop_token /*stop*/, Callback done) override {
    const Result<Location> location = Resolve(settings_, uri);
    if (!location.ok()) return done(location.status());
    const std::optional<Credentials>& found = location->account.credentials;
    done(found ? std::make_shared<const Credentials>(*found) : CredentialsPtr());
  }
  bool Expire(const CredentialsPtr& /*credentials*/) override { return false; }

 private:
  const Settings settings_;
};

class AzureProtocol final : public Protocol {
 public:
  explicit AzureProtocol(Settings settings) : settings_(std::move(settings)) {}

  Traits traits() const override {
    return {"adls", "the account's name, adls.connection-string",
            "adls.account-key or adls.sas-token, or run `az login`", /*reads_tails=*/false};
  }

  Result<Place> Locate(std::string_view uri) override {
    ARROW_ASSIGN_OR_RAISE(Location location, Resolve(settings_, uri));
    return std::move(location.place);
  }

  Result<HttpRequest> ReadObject(const Place& place, const std::string& range,
                                 const Credentials& credentials) override {
    return Get(place, place.bucket + "/" + place.key, {}, range, credentials);
  }

  Result<HttpRequest> ListFolder(const Place& place, const std::string& page_token,
                                 const Credentials& credentials) override {
    return Get(place, place.bucket,
               {{"comp", "list"},
                {"delimiter", "/"},
                {"marker", page_token},
                {"prefix", place.key},
                {"restype", "container"}},
               "", credentials);
  }

  Result<ListPage> ParsePage(std::string_view body) const override {
    pugi::xml_document document;
    const bool parsed = document.load_buffer(body.data(), body.size());
    const pugi::xml_node result = document.child("EnumerationResults");
    if (!parsed || !result) return Status::IOError("the reply is not a listing of a container");
    ListPage page{.next_token = result.child_value("NextMarker")};
    for (const pugi::xml_node blob : result.child("Blobs").children("Blob")) {
      const pugi::xml_node name = blob.child("Name");
      page.keys.push_back(name.attribute("Encoded").as_bool()
                              ? arrow::util::UriUnescape(name.child_value())
                              : name.child_value());
      page.editions[page.keys.back()] = blob.child("Properties").child_value("Etag");
    }
    return page;
  }

  ServerError ParseError(const HttpResponse& response) const override {
    pugi::xml_document document;
    document.load_buffer(response.body.data(), response.body.size());
    const pugi::xml_node node = document.child("Error");
    ServerError error{.code = node.child_value("Code"), .message = node.child_value("Message")};
    if (error.code.empty()) error.code = response.Header("x-ms-error-code");
    // Further lines give the request's id and time.
    error.message.resize(std::min(error.message.find('\n'), error.message.size()));
    // An expired SAS has no code of its own, and Azurite gives it another than Azure does.
    error.expired = response.status == 401 || error.code == "AuthenticationFailed" ||
                    error.code == "AuthorizationFailure" ||
                    error.code == "InvalidAuthenticationInfo";
    if (error.code == "ContainerNotFound") error.remedy = "check the container's name";
    return error;
  }

 private:
  const Settings settings_;
};

}  // namespace

Result<std::shared_ptr<Store>> OpenAzureStore(const runtime::Resources& resources,
                                              const Settings& settings,
                                              std::shared_ptr<CredentialProvider> vended) {
  ARROW_ASSIGN_OR_RAISE(Transport transport, ParseTransport(settings, "adls"));
  transport.network = Network::Of(resources);
  auto own = FirstOf(std::make_shared<AccountCredentials>(settings),
                     EntraCredentials(resources, settings, transport));
  return MakeRemoteStore(std::make_unique<AzureProtocol>(settings), transport,
                         FirstOf(std::move(vended), std::move(own)));
}

}  // namespace calve::io
