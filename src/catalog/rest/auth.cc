#include <arrow/util/base64.h>

#include <utility>

#include "base/text.h"
#include "catalog/rest/session.h"

namespace calve::catalog {
namespace {

std::string AuthType(const io::Settings& settings) {
  return AsciiLower(settings.Text({"auth.type", "rest.auth.type"}));
}

bool AsksForSigning(const io::Settings& settings) {
  return AsciiLower(settings.Text({"rest.sigv4-enabled"})) == "true" ||
         AuthType(settings) == "sigv4";
}

// PyIceberg's nested keys have underscores, which a variable's name turns into dashes.
io::Form TokenForm(const io::Settings& settings) {
  io::Form form = {{"grant_type", "client_credentials"}};
  const auto add = [&](const char* name, const io::Settings::Keys& keys) {
    const std::optional<io::Setting> found = settings.Find(keys);
    if (found) form.emplace_back(name, found->value);
    return found.has_value();
  };
  if (add("client_secret", {"auth.oauth2.client_secret", "auth.oauth2.client-secret"})) {
    add("client_id", {"auth.oauth2.client_id", "auth.oauth2.client-id"});
  } else {
    const std::string credential = settings.Text({"credential"});
    if (credential.empty()) return {};
    // With no colon it is a secret alone, which is how Snowflake takes its tokens.
    const size_t colon = credential.find(':');
    if (colon != std::string::npos) form.emplace_back("client_id", credential.substr(0, colon));
    form.emplace_back("client_secret", credential.substr(colon + 1));
  }
  if (!add("scope", {"auth.oauth2.scope", "scope"}) && !settings.Find({"auth.type"})) {
    form.emplace_back("scope", "catalog");
  }
  for (const char* key : {"audience", "resource"}) add(key, {key});
  return form;
}

}  // namespace

Result<Login> ParseLogin(const io::Settings& settings, const std::string& base) {
  const std::string type = AuthType(settings);
  if (type == "none" || type == "noop") return Login{};
  if (type == "basic") {
    return Login{"Basic",
                 arrow::util::base64_encode(
                     settings.Text({"auth.basic.username", "rest.auth.basic.username"}) + ":" +
                     settings.Text({"auth.basic.password", "rest.auth.basic.password"}))};
  }
  if (!type.empty() && type != "oauth2" && type != "legacyoauth2" && type != "sigv4") {
    return Status::NotImplemented("the authentication type '", type,
                                  "' is not supported, only oauth2, basic, sigv4 and none; "
                                  "get a bearer token by other means and set it as `token`");
  }
  Login login{.token = settings.Text({"token"}), .form = TokenForm(settings)};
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
  return login;
}

Result<std::optional<AwsSigner>> ParseSigning(const runtime::Resources& resources,
                                              const io::Settings& settings,
                                              const std::string& base) {
  if (!AsksForSigning(settings)) return std::nullopt;
  std::string service = settings.Text({"rest.signing-name"});
  std::string region = settings.Text({"rest.signing-region"});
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
                        FindAwsSigner(resources, settings, "rest", std::move(service), region));
  signer.unvouched = !AsksForSigning(settings.Own());
  return signer;
}

std::shared_ptr<io::CredentialProvider> TokensOf(const Login& login,
                                                 const runtime::Resources& resources,
                                                 std::shared_ptr<io::Service> service,
                                                 std::stop_token stop) {
  if (login.form.empty()) return io::FixedCredentials({.token = login.token});
  auto fetch = [login = login, service = std::move(service),
                stop = std::move(stop)]() mutable -> Result<io::Credentials> {
    if (!login.token.empty()) return io::Credentials{.token = std::exchange(login.token, "")};
    auto token = service->FetchToken(login.token_url, login.form, "the catalog", stop);
    if (token.ok()) return token;
    return WithRemedy(token.status(), "check credential, scope and oauth2-server-uri");
  };
  return io::RenewedCredentials(resources, std::move(fetch));
}

}  // namespace calve::catalog
