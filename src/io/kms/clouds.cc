#include <absl/strings/escaping.h>
#include <arrow/util/string.h>

#include <utility>

#include "base/json_writer.h"
#include "io/azure/entra.h"
#include "io/blocking.h"
#include "io/gcs/default_credentials.h"
#include "io/http/network.h"
#include "io/kms/key_service.h"
#include "io/remote/service.h"
#include "io/s3/endpoints.h"

namespace calve::io {
namespace {

// A call that gives a key, in Base64, as one member of its reply.
struct KeyCall {
  HttpRequest request;
  std::string_view member;
  // What a refused caller lacks.
  std::string_view permission;
};

HttpRequest Post(std::string url, const char* content_type, const Form& members) {
  JsonWriter body;
  body.BeginObject();
  for (const auto& [key, value] : members) body.Key(key).String(value);
  return {.method = "POST",
          .url = std::move(url),
          .headers = {{"Content-Type", content_type}},
          .body = body.EndObject().Finish()};
}

Result<Transport> KeyTransport(const runtime::Resources& resources, const Settings& settings) {
  ARROW_ASSIGN_OR_RAISE(Transport transport, ParseTransport(settings, "kms"));
  transport.network = Network::Of(resources);
  return transport;
}

Status NoCredentials(std::string_view remedy) {
  return AccessDenied(fmt::format("there are no credentials for the key service; {}", remedy));
}

Result<std::string> Call(const Transport& transport, const Settings& settings,
                         const KeyCall& call) {
  Service service(transport, settings.properties());
  const HttpResponse response = service.Send(call.request);
  const Result<JsonDocument> reply = service.Parse(call.request, response);
  if (response.outcome != HttpResponse::Outcome::kComplete) return reply.status();
  if (!response.successful()) {
    // AWS refuses with status 400.
    if (!IsAccessDenied(reply.status()) && response.body.find("AccessDenied") == std::string::npos)
      return reply.status();
    return AccessDenied(
        fmt::format("{}; the credentials need {}", reply.status().message(), call.permission));
  }
  std::string_view text;
  std::string key;
  if (reply.ok() && reply->root().Read(call.member, text).ok() &&
      (absl::Base64Unescape(text, &key) || absl::WebSafeBase64Unescape(text, &key))) {
    return key;
  }
  // The parser's own words might quote the key.
  return Status::IOError(WithoutSecrets(call.request.url), ": the reply has no ", call.member,
                         " in Base64");
}

// A table chooses its key's id, which must not lead to another part of the service.
Result<std::string> AsPath(const std::string& key_id) {
  for (const std::string_view step : arrow::internal::SplitString(key_id, '/')) {
    if (step.empty() || step == "." || step == "..")
      return Status::Invalid("that is not the name of a key");
  }
  return UrlEscape(key_id, "/");
}

// Of `arn:aws:kms:REGION:...`. Empty for a bare id or alias.
std::string RegionOfKey(const std::string& key_id) {
  constexpr size_t kRegion = 3;
  const auto parts = arrow::internal::SplitString(key_id, ':');
  if (parts.size() <= kRegion || parts[0] != "arn") return "";
  // It goes into a host name, so it must look like `eu-west-1`.
  const std::string_view region = parts[kRegion];
  const size_t number = region.find_first_not_of("abcdefghijklmnopqrstuvwxyz-");
  const bool is_region = number != region.npos && number > 0 && region[number - 1] == '-' &&
                         region.find_first_not_of("0123456789", number) == region.npos;
  return is_region ? std::string(region) : "";
}

// Each of Azure's clouds has its own, as have its hardware modules.
std::string ScopeOfVault(const std::string& url) {
  for (const std::string_view domain :
       {"vault.azure.cn", "vault.usgovcloudapi.net", "managedhsm.azure.net"}) {
    if (url.find(fmt::format(".{}", domain)) != std::string::npos)
      return fmt::format("https://{}/.default", domain);
  }
  return "https://vault.azure.net/.default";
}

}  // namespace

Result<std::string> UnwrapByAws(const runtime::Resources& resources, const Settings& settings,
                                const format::WrappedKey& wrapped) {
  // The store's settings stand in where none are given for every service.
  const bool is_for_all = settings
                              .Find({"client.access-key-id", "client.profile-name",
                                     "client.role-arn", "client.assume-role.arn"})
                              .has_value();
  std::string region = RegionOfKey(wrapped.key_id);
  if (region.empty()) region = settings.Text({"client.region", "s3.region"});
  ARROW_ASSIGN_OR_RAISE(AwsIdentity identity,
                        ParseAwsIdentity(settings, is_for_all ? "client" : "s3", region));
  ARROW_RETURN_NOT_OK(AdoptMachineRegion(identity));
  ARROW_ASSIGN_OR_RAISE(const std::string url, FindAwsEndpoint(settings, identity, "kms"));
  const std::string algorithm = settings.Text({"kms.encryption-algorithm-spec"});
  HttpRequest request =
      Post(url + "/", "application/x-amz-json-1.1",
           {{"KeyId", wrapped.key_id},
            {"CiphertextBlob", absl::Base64Escape(wrapped.bytes)},
            {"EncryptionAlgorithm", algorithm.empty() ? "SYMMETRIC_DEFAULT" : algorithm}});
  request.headers.emplace_back("X-Amz-Target", "TrentService.Decrypt");
  ARROW_ASSIGN_OR_RAISE(Transport transport, KeyTransport(resources, settings));
  if (transport.http.ca_bundle.empty()) transport.http.ca_bundle = identity.http.ca_bundle;
  const auto provider = AwsCredentials(resources, identity);
  ARROW_ASSIGN_OR_RAISE(const CredentialsPtr keys, AwaitCredentials(*provider));
  if (keys->anonymous()) {
    provider->Expire(keys);
    return NoCredentials("set client.access-key-id and client.secret-access-key, or AWS_PROFILE");
  }
  SignForAws(request, "kms", identity.region, *keys);
  return Call(transport, settings, {std::move(request), "Plaintext", "kms:Decrypt"});
}

Result<std::string> UnwrapByGoogle(const runtime::Resources& resources, const Settings& settings,
                                   const format::WrappedKey& wrapped) {
  ARROW_ASSIGN_OR_RAISE(std::string url, ParseEndpoint(settings.Find({"kms.endpoint"})));
  if (url.empty()) url = "https://cloudkms.googleapis.com";
  ARROW_ASSIGN_OR_RAISE(const std::string path, AsPath(wrapped.key_id));
  ARROW_ASSIGN_OR_RAISE(const Transport transport, KeyTransport(resources, settings));
  Credentials login{.token = settings.Text({"gcs.oauth2.token"})};
  if (login.anonymous()) {
    ARROW_ASSIGN_OR_RAISE(
        login, FetchGoogleToken(settings, transport, {"https://www.googleapis.com/auth/cloudkms"}));
  }
  if (login.anonymous())
    return NoCredentials("set gcs.oauth2.token or GOOGLE_APPLICATION_CREDENTIALS");
  HttpRequest request = Post(fmt::format("{}/v1/{}:decrypt", url, path), "application/json",
                             {{"ciphertext", absl::Base64Escape(wrapped.bytes)}});
  request.headers.emplace_back("Authorization", "Bearer " + login.token);
  return Call(transport, settings,
              {std::move(request), "plaintext", "cloudkms.cryptoKeyVersions.useToDecrypt"});
}

Result<std::string> UnwrapByAzure(const runtime::Resources& resources, const Settings& settings,
                                  const format::WrappedKey& wrapped) {
  ARROW_ASSIGN_OR_RAISE(const std::string url,
                        ParseEndpoint(settings.Find({"azure.keyvault.url"})));
  if (url.empty()) return Status::Invalid("set azure.keyvault.url to the vault that holds it");
  ARROW_ASSIGN_OR_RAISE(const std::string path, AsPath(wrapped.key_id));
  ARROW_ASSIGN_OR_RAISE(const Transport transport, KeyTransport(resources, settings));
  ARROW_ASSIGN_OR_RAISE(const Credentials login,
                        FetchEntraToken(settings, transport, ScopeOfVault(url)));
  if (login.anonymous()) {
    return NoCredentials(
        "set adls.tenant-id, adls.client-id and adls.client-secret, or run `az login`");
  }
  const std::string algorithm = settings.Text({"azure.keyvault.key-wrap-algorithm"});
  HttpRequest request =
      Post(fmt::format("{}/keys/{}/unwrapkey?api-version=7.4", url, path), "application/json",
           {{"alg", algorithm.empty() ? "RSA-OAEP-256" : algorithm},
            {"value", absl::WebSafeBase64Escape(wrapped.bytes)}});
  request.headers.emplace_back("Authorization", "Bearer " + login.token);
  return Call(transport, settings, {std::move(request), "value", "the permission unwrapKey"});
}

}  // namespace calve::io
