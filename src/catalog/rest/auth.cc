#include "catalog/rest/auth.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <arrow/util/base64.h>

#include <array>
#include <utility>
#include <vector>

#include "base/text.h"
#include "io/azure/entra.h"
#include "io/http/network.h"
#include "io/s3/endpoints.h"

namespace calve::catalog {
namespace {

// Java also takes the names of its classes.
std::string AuthType(const io::Settings& settings) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kClasses = {
      {{"org.apache.iceberg.rest.auth.NoopAuthManager", "none"},
       {"org.apache.iceberg.rest.auth.BasicAuthManager", "basic"},
       {"org.apache.iceberg.rest.auth.OAuth2Manager", "oauth2"},
       {"org.apache.iceberg.aws.RESTSigV4AuthManager", "sigv4"},
       {"org.apache.iceberg.gcp.auth.GoogleAuthManager", "google"}}};
  const std::string given = settings.Text({"auth.type", "rest.auth.type"});
  for (const auto& [name, type] : kClasses) {
    if (given == name) return std::string(type);
  }
  return AsciiLower(given);
}

bool AsksForSigning(const io::Settings& settings) {
  return AsciiLower(settings.Text({"rest.sigv4-enabled"})) == "true" ||
         AuthType(settings) == "sigv4";
}

// PyIceberg's nested keys have underscores, which a variable's name turns into dashes. It sends
// those by HTTP Basic, and `credential` in the body, which is all that Snowflake takes.
void AddTokenRequest(const io::Settings& settings, Login& login) {
  const std::string id = settings.Text({"auth.oauth2.client_id", "auth.oauth2.client-id"});
  const std::string secret =
      settings.Text({"auth.oauth2.client_secret", "auth.oauth2.client-secret"});
  const std::string credential = settings.Text({"credential"});
  if (secret.empty() && credential.empty()) return;
  io::Form& form = login.form = {{"grant_type", "client_credentials"}};
  if (secret.empty()) {
    // With no colon it is a secret alone, which is how Snowflake takes its tokens.
    const size_t colon = credential.find(':');
    if (colon != std::string::npos) form.emplace_back("client_id", credential.substr(0, colon));
    form.emplace_back("client_secret", credential.substr(colon + 1));
  } else if (id.empty()) {
    form.emplace_back("client_secret", secret);
  } else {
    login.token_headers.emplace_back("authorization",
                                     "Basic " + arrow::util::base64_encode(id + ":" + secret));
  }
  const auto add = [&](const char* name, const io::Settings::Keys& keys) {
    const std::optional<io::Setting> found = settings.Find(keys);
    if (found) form.emplace_back(name, found->value);
    return found.has_value();
  };
  if (!add("scope", {"auth.oauth2.scope", "scope"}) && !settings.Find({"auth.type"})) {
    form.emplace_back("scope", "catalog");
  }
  for (const char* key : {"audience", "resource"}) add(key, {key});
}

// They may be secrets too, which are none of another token service's business.
void AddOwnHeaders(const io::Settings& own, const std::string& base, Login& login) {
  const std::string origin = io::OriginOf(login.token_url);
  const std::string first_base = io::ParseEndpoint(own.Find({"uri"})).ValueOr("");
  if (origin != io::OriginOf(base) && origin != io::OriginOf(first_base)) return;
  Properties headers(login.token_headers.begin(), login.token_headers.end());
  headers.merge(HeadersIn(own));
  std::erase_if(headers,
                [](const auto& set) { return set.second.empty() || set.first == "content-type"; });
  login.token_headers.assign(headers.begin(), headers.end());
}

// With spaces between them, as OAuth2 has it.
std::string ScopesIn(const io::Settings& own, const io::Settings::Keys& keys, std::string usual) {
  const std::vector<std::string> scopes =
      absl::StrSplit(own.Text(keys), absl::ByAnyChar(", "), absl::SkipEmpty());
  return scopes.empty() ? std::move(usual) : absl::StrJoin(scopes, " ");
}

// Such a token opens more than a catalog, so only the user decides on it.
Result<Login> CloudLogin(const io::Settings& own, const std::string& type) {
  Login login{.token = own.Text({"token"})};
  if (AuthType(own) != type) {
    if (!login.token.empty()) return login;
    return Status::Invalid("the catalog asks for this machine's ", type,
                           " login; if you trust it, set auth.type to ", type, " yourself");
  }
  if (type == "google") {
    login.google = {
        ScopesIn(own, {"auth.google.scopes", "gcp.auth.scopes"}, io::GoogleGrant().scopes),
        own.Text({"auth.google.credentials_path", "auth.google.credentials-path",
                  "gcp.auth.credentials-path"}),
        own.Text({"gcp.auth.credentials-json"})};
    return login;
  }
  // To ignore one of these might be to log in as someone else.
  for (const auto& [key, value] : own.properties()) {
    if (key.starts_with("auth.entra.") && key != "auth.entra.scopes" && !value.empty()) {
      return Status::NotImplemented(key, " is not supported; choose the identity with ",
                                    "AZURE_CLIENT_ID, AZURE_TOKEN_CREDENTIALS or adls.client-*");
    }
  }
  login.entra_scope = ScopesIn(own, {"auth.entra.scopes"}, io::kAzureStorageScope);
  return login;
}

Result<io::Credentials> FetchCloudToken(const Login& login, const io::Settings& own,
                                        std::shared_ptr<io::Network> network) {
  ARROW_ASSIGN_OR_RAISE(io::Transport transport,
                        io::ParseTransport(own, login.google ? "gcs" : "adls"));
  transport.network = std::move(network);
  ARROW_ASSIGN_OR_RAISE(io::Credentials token,
                        login.google ? io::FetchGoogleToken(own, transport, *login.google)
                                     : io::FetchEntraToken(own, transport, login.entra_scope));
  if (!token.anonymous()) return token;
  return Status::IOError(token.source, " gave no token for the catalog; ",
                         login.google ? "run `gcloud auth application-default login`, or set "
                                        "GOOGLE_APPLICATION_CREDENTIALS"
                                      : "run `az login`, or set AZURE_TENANT_ID, AZURE_CLIENT_ID "
                                        "and AZURE_CLIENT_SECRET");
}

}  // namespace

Properties HeadersIn(const io::Settings& settings) {
  constexpr std::string_view kHeader = "header.";
  Properties headers;
  for (const auto& [key, value] : settings.properties()) {
    if (key.starts_with(kHeader)) headers[AsciiLower(key.substr(kHeader.size()))] = value;
  }
  return headers;
}

Result<Login> ParseLogin(const io::Settings& settings, const std::string& base) {
  const std::string type = AuthType(settings);
  if (type == "none" || type == "noop") return Login{};
  if (type == "basic") {
    return Login{"Basic",
                 arrow::util::base64_encode(
                     settings.Text({"auth.basic.username", "rest.auth.basic.username"}) + ":" +
                     settings.Text({"auth.basic.password", "rest.auth.basic.password"}))};
  }
  if (type == "google" || type == "entra") return CloudLogin(settings.Own(), type);
  if (!type.empty() && type != "oauth2" && type != "legacyoauth2" && type != "sigv4") {
    return Status::NotImplemented(
        "the authentication type '", type,
        "' is not supported, only oauth2, basic, google, entra, sigv4 and none; get a bearer token "
        "by other means, and set it as `token` with auth.type=oauth2");
  }
  Login login{.token = settings.Text({"token"})};
  AddTokenRequest(settings, login);
  if (login.form.empty()) return login;
  // A secret for the user's own token service is none of the catalog's business.
  const io::Settings::Keys keys = {"auth.oauth2.token_url", "auth.oauth2.token-url",
                                   "oauth2-server-uri"};
  std::string url = settings.Own().Text(keys);
  if (url.empty()) url = settings.Text(keys);
  if (url.empty()) url = "v1/oauth/tokens";
  if (url.find("://") == std::string::npos) url.insert(0, url.starts_with('/') ? base : base + "/");
  ARROW_RETURN_NOT_OK(
      io::ParseEndpoint(io::Setting{"oauth2-server-uri", url.substr(0, url.find('?'))}));
  // Some servers insist on their trailing slash.
  login.token_url = std::move(url);
  AddOwnHeaders(settings.Own(), base, login);
  return login;
}

Result<std::optional<AwsSigner>> ParseSigning(const runtime::Resources& resources,
                                              const io::Settings& settings,
                                              const std::string& base) {
  if (!AsksForSigning(settings)) return std::nullopt;
  auto [service, region] = io::AwsCatalogAt(base).value_or(io::AwsHost());
  if (const auto given = settings.Find({"rest.signing-name"})) service = given->value;
  if (const auto given = settings.Find({"rest.signing-region"})) region = given->value;
  if (service.empty()) service = "execute-api";
  ARROW_ASSIGN_OR_RAISE(const auto identity, io::ParseAwsIdentity(settings, "rest", region));
  return AwsSigner{.service = std::move(service),
                   .region = identity.region,
                   .credentials = io::AwsCredentials(resources, identity),
                   .unvouched = !AsksForSigning(settings.Own())};
}

std::shared_ptr<io::CredentialProvider> TokensOf(const Login& login, const io::Settings& settings,
                                                 const runtime::Resources& resources,
                                                 std::shared_ptr<io::Service> service,
                                                 std::stop_token stop) {
  const bool of_cloud = login.google || !login.entra_scope.empty();
  if (login.form.empty() && !of_cloud) return io::FixedCredentials({.token = login.token});
  auto fetch = [login = login, settings, of_cloud, network = io::Network::Of(resources),
                service = std::move(service),
                stop = std::move(stop)]() mutable -> Result<io::Credentials> {
    if (!login.token.empty()) return io::Credentials{.token = std::exchange(login.token, "")};
    if (of_cloud) return FetchCloudToken(login, settings, network);
    auto token =
        service->FetchToken(login.token_url, login.form, "the catalog", stop, login.token_headers);
    if (token.ok()) return token;
    return WithRemedy(token.status(), "check credential, scope and oauth2-server-uri");
  };
  return io::RenewedCredentials(resources, std::move(fetch));
}

}  // namespace calve::catalog
