#include <utility>

#include "base/json.h"
#include "io/gcs/default_credentials.h"
#include "io/http/network.h"
#include "io/open_store.h"
#include "io/remote/protocol.h"

namespace calve::io {
namespace {

constexpr std::string_view kGoogle = "https://storage.googleapis.com";

Result<ListPage> ReadPage(std::string_view body) {
  ARROW_ASSIGN_OR_RAISE(const auto document, JsonDocument::Parse(body));
  const Json root = document.root();
  // An empty listing has no other member to be known by.
  std::string kind;
  ARROW_RETURN_NOT_OK(root.Read("kind", kind));
  if (!kind.starts_with("storage#object")) return root.Error("is of another kind");
  ListPage page;
  ARROW_RETURN_NOT_OK(root.ReadOptional("nextPageToken", page.next_token));
  ARROW_ASSIGN_OR_RAISE(const auto items, root.FindArray("items"));
  for (const Json& item : items) {
    ARROW_RETURN_NOT_OK(item.Read("name", page.keys.emplace_back()));
    ARROW_RETURN_NOT_OK(item.ReadOptional("generation", page.editions[page.keys.back()]));
  }
  return page;
}

class GcsProtocol final : public Protocol {
 public:
  GcsProtocol(std::string endpoint, bool unvouched, std::string payer)
      : endpoint_(std::move(endpoint)), unvouched_(unvouched), payer_(std::move(payer)) {}

  Traits traits() const override {
    return {"gcs", "gcs.service.host", "gcs.oauth2.token or GOOGLE_APPLICATION_CREDENTIALS"};
  }

  Result<Place> Locate(std::string_view uri) override {
    Place place = SplitUri(uri);
    if (!IsPlainName(place.bucket)) return Status::Invalid(uri, ": expected gs://BUCKET/KEY");
    place.endpoint = endpoint_;
    if (unvouched_) place.unvouched = "gcs.service.host";
    return place;
  }

  Result<HttpRequest> ReadObject(const Place& place, const std::string& range,
                                 const Credentials& credentials) override {
    HttpRequest request =
        Get("/download/storage/v1/b/" + place.bucket + "/o/" + UrlEscape(place.key),
            {{"alt", "media"}}, credentials);
    if (!range.empty()) request.headers.emplace_back("Range", range);
    // The bytes as they are stored: Google would otherwise unpack an object marked as gzip.
    request.headers.emplace_back("Accept-Encoding", "gzip");
    return request;
  }

  Result<HttpRequest> ListFolder(const Place& place, const std::string& page_token,
                                 const Credentials& credentials) override {
    return Get("/storage/v1/b/" + place.bucket + "/o",
               {{"delimiter", "/"},
                {"fields", "kind,items(name,generation),nextPageToken"},
                {"pageToken", page_token},
                {"prefix", place.key}},
               credentials);
  }

  Result<ListPage> ParsePage(std::string_view body) const override {
    Result<ListPage> page = ReadPage(body);
    if (page.ok()) return page;
    return Status::IOError("the reply is not a listing of a bucket: ", page.status().message());
  }

  ServerError ParseError(const HttpResponse& response) const override {
    ServerError error{.expired = response.status == 401};
    if (const auto document = JsonDocument::Parse(response.body); document.ok()) {
      const auto details = document->root().Find("error");
      const auto message = details ? details->Find("message") : std::nullopt;
      if (message) error.message = message->AsString().ValueOr("");
    } else if (!response.successful() && !response.body.starts_with('<')) {
      // Downloads are refused in plain text.
      error.message = response.body;
    }
    if (error.message.find("bucket does not exist") != std::string::npos) {
      error.remedy = "check the bucket's name";
    } else if (error.message.find("requester pays") != std::string::npos) {
      error.remedy = "name the project that pays with gcs.user-project";
    }
    return error;
  }

 private:
  HttpRequest Get(const std::string& path, Form query, const Credentials& credentials) const {
    query.emplace_back("userProject", payer_);
    HttpRequest request{.url = endpoint_ + path + "?" + EncodeQuery(query)};
    if (!credentials.token.empty()) {
      request.headers.emplace_back("Authorization", "Bearer " + credentials.token);
    }
    return request;
  }

  const std::string endpoint_;
  const bool unvouched_;
  const std::string payer_;
};

Result<std::string> EndpointIn(const Settings& settings) {
  std::optional<Setting> host = settings.Find({"gcs.service.host", "STORAGE_EMULATOR_HOST"});
  if (!host) return std::string(kGoogle);
  if (host->key == "STORAGE_EMULATOR_HOST" && host->value.find("://") == std::string::npos) {
    host->value.insert(0, "http://");
  }
  return ParseEndpoint(host);
}

Result<std::shared_ptr<CredentialProvider>> CredentialsIn(const runtime::Resources& resources,
                                                          const Settings& settings,
                                                          const Transport& transport) {
  const Settings own = settings.Own();
  for (const auto& [layer, vended] :
       {std::pair(settings.Catalogs(), true), std::pair(own, false)}) {
    ARROW_ASSIGN_OR_RAISE(const auto anonymous, layer.Flag({"gcs.no-auth"}));
    if (anonymous.value_or(false)) return FixedCredentials({.source = "gcs.no-auth"});
    if (const auto token = layer.Find({"gcs.oauth2.token"})) {
      return FixedCredentials({.token = token->value, .source = token->key, .vended = vended});
    }
  }
  // Google's own clients send an emulator no credentials either.
  if (own.Find({"STORAGE_EMULATOR_HOST"}) && !own.Find({"gcs.service.host"}) &&
      EndpointIn(settings).ValueOr("") != kGoogle) {
    return FixedCredentials({.source = "STORAGE_EMULATOR_HOST"});
  }
  return GoogleDefaultCredentials(resources, own, transport);
}

}  // namespace

Result<std::shared_ptr<Store>> OpenGcsStore(const runtime::Resources& resources,
                                            const Settings& settings,
                                            std::shared_ptr<CredentialProvider> vended) {
  if (const auto refused =
          settings.Find({"gcs.impersonate.service-account", "gcs.decryption-key"})) {
    return Status::NotImplemented(refused->key, " is not supported");
  }
  ARROW_ASSIGN_OR_RAISE(std::string endpoint, EndpointIn(settings));
  const bool unvouched = endpoint != kGoogle && endpoint != EndpointIn(settings.Own()).ValueOr("");
  ARROW_ASSIGN_OR_RAISE(const auto pays, settings.Flag({"gcs.requester-pays"}));
  std::string payer = settings.Text({"gcs.user-project"});
  if (payer.empty() && pays.value_or(false)) payer = settings.Text({"gcs.project-id"});

  ARROW_ASSIGN_OR_RAISE(Transport transport, ParseTransport(settings, "gcs"));
  transport.network = Network::Of(resources);
  ARROW_ASSIGN_OR_RAISE(auto own, CredentialsIn(resources, settings, transport));
  return MakeRemoteStore(
      std::make_unique<GcsProtocol>(std::move(endpoint), unvouched, std::move(payer)), transport,
      FirstOf(std::move(vended), std::move(own)));
}

}  // namespace calve::io
