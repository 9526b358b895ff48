#include "catalog/rest/auth.h"

#include <arrow/util/base64.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "catalog/config.h"

namespace calve::catalog {
namespace {

// Seconds.
constexpr double kRenewalMargin = 60;

std::string AuthType(const Properties& properties) {
  return AsciiLower(Lookup(properties, {"auth.type", "rest.auth.type"}));
}

bool AsksForSigning(const Properties& properties) {
  return AsciiLower(Lookup(properties, {"rest.sigv4-enabled"})) == "true" ||
         AuthType(properties) == "sigv4";
}

// PyIceberg's nested keys have underscores, which a variable's name turns into dashes.
std::string Nested(const Properties& properties, std::string key) {
  const std::string underscored = key;
  std::ranges::replace(key, '_', '-');
  return Lookup(properties, {underscored, key});
}

// A credential with no colon is a secret alone, which is how Snowflake takes its tokens.
std::string TokenForm(const Properties& properties, Service& service) {
  std::string id = Nested(properties, "auth.oauth2.client_id");
  std::string secret = Nested(properties, "auth.oauth2.client_secret");
  bool has_id = !id.empty();
  if (secret.empty()) {
    const std::string credential = Lookup(properties, {"credential"});
    if (credential.empty()) return "";
    const size_t colon = credential.find(':');
    has_id = colon != std::string::npos;
    id = credential.substr(0, colon);
    secret = has_id ? credential.substr(colon + 1) : credential;
  }
  service.AddSecret(secret);

  std::string form = "grant_type=client_credentials";
  if (has_id) form += "&client_id=" + io::UrlEscape(id);
  form += "&client_secret=" + io::UrlEscape(secret);
  std::string scope = Lookup(properties, {"auth.oauth2.scope", "scope"});
  if (scope.empty() && !properties.contains("auth.type")) scope = "catalog";
  if (!scope.empty()) form += "&scope=" + io::UrlEscape(scope);
  for (const std::string key : {"audience", "resource"}) {
    const std::string value = Lookup(properties, {key});
    if (!value.empty()) form.append("&").append(key).append("=").append(io::UrlEscape(value));
  }
  return form;
}

}  // namespace

Result<Login> ParseLogin(const io::Settings& settings, const std::string& base, Service& service) {
  const Properties& properties = settings.properties();
  const std::string type = AuthType(properties);
  if (type == "none" || type == "noop") return Login{};
  if (type == "basic") {
    const std::string pair = arrow::util::base64_encode(
        Lookup(properties, {"auth.basic.username", "rest.auth.basic.username"}) + ":" +
        Lookup(properties, {"auth.basic.password", "rest.auth.basic.password"}));
    service.AddSecret(pair);
    return Login{.header = "Basic " + pair};
  }
  if (!type.empty() && type != "oauth2" && type != "legacyoauth2" && type != "sigv4") {
    return Status::NotImplemented("the authentication type '", type,
                                  "' is not supported, only oauth2, basic, sigv4 and none; "
                                  "get a bearer token by other means and set it as `token`");
  }
  Login login{.form = TokenForm(properties, service)};
  if (const std::string token = Lookup(properties, {"token"}); !token.empty()) {
    login.header = "Bearer " + token;
  }
  if (login.form.empty()) return login;
  // A secret for the user's own token service is none of the catalog's business.
  const io::Settings::Keys keys = {"auth.oauth2.token_url", "auth.oauth2.token-url",
                                   "oauth2-server-uri"};
  std::string url = settings.Own().Text(keys);
  if (url.empty()) url = settings.Text(keys);
  if (url.empty()) url = "v1/oauth/tokens";
  if (url.find("://") == std::string::npos) url.insert(0, url.starts_with('/') ? base : base + "/");
  ARROW_RETURN_NOT_OK(CheckUrl("oauth2-server-uri", url));
  // Some servers insist on their trailing slash.
  login.token_url = std::move(url);
  return login;
}

Result<std::optional<AwsSigner>> ParseSigning(const runtime::Resources& resources,
                                              const io::Settings& settings,
                                              const std::string& base) {
  const Properties& properties = settings.properties();
  if (!AsksForSigning(properties)) return std::nullopt;
  std::string service = Lookup(properties, {"rest.signing-name"});
  std::string region = Lookup(properties, {"rest.signing-region"});
  // These hosts are SERVICE.REGION.amazonaws.com.
  for (const std::string known : {"glue", "s3tables"}) {
    const std::string start = "https://" + known + ".";
    const size_t end = base.find(".amazonaws.com", start.size());
    if (!base.starts_with(start) || end == std::string::npos) continue;
    if (service.empty()) service = known;
    if (region.empty()) region = base.substr(start.size(), end - start.size());
  }
  if (service.empty()) service = "execute-api";
  ARROW_ASSIGN_OR_RAISE(AwsSigner signer,
                        FindAwsSigner(resources, settings, "rest.", std::move(service), region));
  signer.unvouched = !AsksForSigning(settings.Own().properties());
  return signer;
}

Result<std::string> Authorizer::Header(const std::stop_token& stop) {
  const std::lock_guard lock(mutex_);
  if (!login_.form.empty() && (header_.empty() || (renew_at_ && clock_->Now() >= *renew_at_))) {
    ARROW_RETURN_NOT_OK(FetchToken(stop));
  }
  return header_;
}

bool Authorizer::Expire(const std::string& header) {
  if (login_.form.empty()) return false;
  const std::lock_guard lock(mutex_);
  if (header_ == header) header_.clear();
  return true;
}

Status Authorizer::FetchToken(const std::stop_token& stop) {
  const double started = clock_->Now();
  const io::HttpRequest request{.method = "POST",
                                .url = login_.token_url,
                                .headers = {{"Content-Type", "application/x-www-form-urlencoded"}},
                                .body = login_.form,
                                .stop = stop};
  ARROW_ASSIGN_OR_RAISE(const io::HttpResponse response, service_.Send(request, std::nullopt));
  const Result<JsonDocument> reply = service_.Parse(request, response);
  // A plain failure, lest a missing token endpoint pass for a missing table.
  if (!reply.ok()) {
    return Status::IOError(reply.status().message(),
                           "; check credential, scope and oauth2-server-uri");
  }
  const std::optional<Json> token = reply->root().Find("access_token");
  if (!token || !token->is_string()) {
    return Status::Invalid("the OAuth2 server's reply has no access_token");
  }
  const std::string secret(*token->AsString());
  service_.AddSecret(secret);
  header_ = "Bearer " + secret;
  renew_at_.reset();
  if (const auto given = reply->root().Find("expires_in")) {
    // Some servers write the number as a string.
    const auto seconds = ParseNumber<double>(given->is_string() ? std::string(*given->AsString())
                                                                : given->ToString());
    if (seconds) renew_at_ = started + *seconds - std::min(kRenewalMargin, *seconds / 2);
  }
  return Status::OK();
}

}  // namespace calve::catalog
