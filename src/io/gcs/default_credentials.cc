#include "io/gcs/default_credentials.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/pem.h>

#include <ctime>
#include <utility>

#include "base/json.h"
#include "io/remote/credential_files.h"
#include "io/remote/service.h"
#include "io/store.h"

namespace calve::io {
namespace {

constexpr const char* kReadScope = "https://www.googleapis.com/auth/devstorage.read_only";
// What a token needs in order to be traded for another.
constexpr const char* kCloudScope = "https://www.googleapis.com/auth/cloud-platform";
// Seconds.
constexpr int kAssertionLifetime = 3600;
constexpr double kMetadataTimeout = 1;

// RSASSA-PKCS1-v1_5 over SHA-256, with a private key in PEM form. Gives raw bytes.
Result<std::string> SignRs256(std::string_view pem, std::string_view message) {
  // Left in this thread's queue, OpenSSL's error would be blamed on its next TLS call.
  const auto failure = [](const char* words) {
    ERR_clear_error();
    return Status::Invalid(words);
  };
  const std::unique_ptr<BIO, decltype(&BIO_free)> input(
      BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  // Without this, OpenSSL would ask the terminal for an encrypted key's password.
  const auto no_password = [](char*, int, int, void*) { return -1; };
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      input ? PEM_read_bio_PrivateKey(input.get(), nullptr, no_password, nullptr) : nullptr,
      EVP_PKEY_free);
  if (!key) return failure("the private key is not in PEM form");

  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(),
                                                                        EVP_MD_CTX_free);
  std::string signature(EVP_PKEY_size(key.get()), '\0');
  size_t size = signature.size();
  if (!context ||
      EVP_DigestSignInit(context.get(), nullptr, EVP_sha256(), nullptr, key.get()) != 1 ||
      EVP_DigestSign(context.get(), reinterpret_cast<unsigned char*>(signature.data()), &size,
                     reinterpret_cast<const unsigned char*>(message.data()), message.size()) != 1) {
    return failure("the private key cannot sign");
  }
  return signature.substr(0, size);
}

// From now until a time like 2026-01-31T12:00:00Z; zero where the text is no such time.
double SecondsUntil(const std::string& time) {
  std::tm parts{};
  if (!strptime(time.c_str(), "%Y-%m-%dT%H:%M:%S", &parts)) return 0;
  return std::difftime(timegm(&parts), std::time(nullptr));
}

// Trades what a credentials file holds for a token. Blocks.
class Exchange {
 public:
  Exchange(const Transport& transport, std::string path)
      : service_(transport.Brief()), source_(std::move(path)) {}

  Result<Credentials> Run(const Json& file, const std::string& scope) {
    std::string type;
    std::string impersonation;
    ARROW_RETURN_NOT_OK(file.Read("type", type));
    ARROW_RETURN_NOT_OK(file.ReadOptional("service_account_impersonation_url", impersonation));
    if (impersonation.empty()) return OfType(type, file, scope);
    const std::optional<Json> inner = file.Find("source_credentials");
    ARROW_ASSIGN_OR_RAISE(const Credentials base,
                          inner ? Run(*inner, kCloudScope) : OfType(type, file, kCloudScope));
    return Impersonate(file, impersonation, base, scope);
  }

 private:
  Result<Credentials> OfType(const std::string& type, const Json& file, const std::string& scope) {
    if (type == "external_account") return OfExternalAccount(file, scope);
    std::string url = "https://oauth2.googleapis.com/token";
    ARROW_RETURN_NOT_OK(file.ReadOptional("token_uri", url));
    if (type == "service_account") return OfServiceAccount(file, url, scope);
    if (type != "authorized_user") return Unsupported("the type '" + type + "'");
    Form form = {{"grant_type", "refresh_token"}};
    for (const char* key : {"client_id", "client_secret", "refresh_token"}) {
      ARROW_RETURN_NOT_OK(file.Read(key, form.emplace_back(key, "").second));
    }
    return service_.FetchToken(url, form, source_);
  }

  Result<Credentials> OfServiceAccount(const Json& file, const std::string& url,
                                       const std::string& scope) {
    std::string key;
    ARROW_RETURN_NOT_OK(file.Read("private_key", key));
    ARROW_ASSIGN_OR_RAISE(const Json email, file.Get("client_email"));
    ARROW_ASSIGN_OR_RAISE(const Json audience, file.Get("token_uri"));
    const std::time_t now = std::time(nullptr);
    std::string assertion =
        absl::WebSafeBase64Escape(R"({"alg":"RS256","typ":"JWT"})") + "." +
        absl::WebSafeBase64Escape(
            fmt::format(R"({{"iss":{},"aud":{},"scope":"{}","iat":{},"exp":{}}})", email.ToString(),
                        audience.ToString(), scope, now, now + kAssertionLifetime));
    ARROW_ASSIGN_OR_RAISE(const std::string signature, SignRs256(key, assertion));
    assertion += "." + absl::WebSafeBase64Escape(signature);
    const Form form = {{"grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"},
                       {"assertion", assertion}};
    return service_.FetchToken(url, form, source_);
  }

  Result<Credentials> OfExternalAccount(const Json& file, const std::string& scope) {
    std::string url;
    std::string path;
    ARROW_RETURN_NOT_OK(file.Read("token_url", url));
    ARROW_ASSIGN_OR_RAISE(const Json origin, file.Get("credential_source"));
    ARROW_RETURN_NOT_OK(origin.ReadOptional("file", path));
    const std::optional<Json> format = origin.Find("format");
    if (path.empty() || (format && format->Has("subject_token_field_name"))) {
      return Unsupported("an external account whose token is not a plain file");
    }
    ARROW_ASSIGN_OR_RAISE(const std::string proof, ReadSmallFile(path));
    Form form = {{"grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"},
                 {"requested_token_type", "urn:ietf:params:oauth:token-type:access_token"},
                 {"scope", scope},
                 {"subject_token", proof}};
    for (const char* key : {"audience", "subject_token_type"}) {
      ARROW_RETURN_NOT_OK(file.Read(key, form.emplace_back(key, "").second));
    }
    return service_.FetchToken(url, form, source_);
  }

  Result<Credentials> Impersonate(const Json& file, const std::string& url, const Credentials& base,
                                  const std::string& scope) {
    const std::optional<Json> delegates = file.Find("delegates");
    const HttpRequest request{.method = "POST",
                              .url = url,
                              .headers = {{"Authorization", "Bearer " + base.token},
                                          {"Content-Type", "application/json"}},
                              .body = fmt::format(R"({{"scope":["{}"],"delegates":{}}})",
                                                  absl::StrReplaceAll(scope, {{" ", R"(",")"}}),
                                                  delegates ? delegates->ToString() : "[]")};
    ARROW_ASSIGN_OR_RAISE(const auto reply, service_.Parse(request, service_.Send(request)));
    Credentials credentials{.source = source_};
    std::string expiry;
    ARROW_RETURN_NOT_OK(reply.root().Read("accessToken", credentials.token));
    ARROW_RETURN_NOT_OK(reply.root().Read("expireTime", expiry));
    if (const double left = SecondsUntil(expiry); left > 0) credentials.lifetime = left;
    return credentials;
  }

  static Status Unsupported(const std::string& what) {
    return Status::NotImplemented(what, " is not supported; give gcs.oauth2.token instead");
  }

  Service service_;
  const std::string source_;
};

Result<Credentials> OfText(const std::string& text, const std::string& source,
                           const Transport& transport, const std::string& scope) {
  const auto document = JsonDocument::Parse(text);
  // The parser's own words might quote a key.
  if (!document.ok()) return Status::Invalid("not JSON");
  return Exchange(transport, source).Run(document->root(), scope);
}

Result<Credentials> OfMachine(const Settings& settings, Transport transport) {
  Credentials none{.source = "Google's default credentials"};
  ARROW_ASSIGN_OR_RAISE(const auto skip, settings.Flag({"NO_GCE_CHECK"}));
  if (skip.value_or(false)) return none;
  std::string host = settings.Text({"GCE_METADATA_HOST"});
  if (host.empty()) host = "metadata.google.internal";
  transport.http.proxy = "";
  transport.http.connect_timeout = kMetadataTimeout;
  transport.retry.retries = 1;
  const HttpRequest request{
      .url = "http://" + host + "/computeMetadata/v1/instance/service-accounts/default/token",
      .headers = {{"Metadata-Flavor", "Google"}}};
  Service service(transport);
  const HttpResponse response = service.Send(request);
  const bool absent = response.Header("metadata-flavor") != "Google" || response.status == 404;
  if (absent) return none;
  return service.ParseToken(request, response, "this machine's service account");
}

}  // namespace

Result<Credentials> FetchGoogleToken(const Settings& settings, const Transport& transport,
                                     const GoogleGrant& grant) {
  const CredentialFiles files(settings);
  const bool has_text = grant.file.empty() && !grant.text.empty();
  std::string source = has_text ? "the JSON of Google's credentials" : grant.file;
  if (source.empty()) source = files.google_named;
  if (source.empty() && !IsNotFound(ReadSmallFile(files.gcloud).status())) source = files.gcloud;
  if (source.empty()) return OfMachine(settings, transport);
  const Result<std::string> text = has_text ? grant.text : ReadSmallFile(source);
  Result<Credentials> found =
      text.ok() ? OfText(*text, source, transport, grant.scopes) : text.status();
  if (found.ok()) return found;
  // A new status, as a file that is not found must not pass for a missing object.
  return Status(found.status().code(), Within(source, found.status()).message());
}

std::shared_ptr<CredentialProvider> GoogleDefaultCredentials(const runtime::Resources& resources,
                                                             const Settings& settings,
                                                             const Transport& transport) {
  const CredentialFiles files(settings);
  const auto fetch = [=] { return FetchGoogleToken(settings, transport, {kReadScope}); };
  return SharedCredentials(resources, Joined({"google", settings.Fingerprint()}),
                           {files.google_named, files.gcloud}, fetch);
}

}  // namespace calve::io
