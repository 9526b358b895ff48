#include "io/azure/entra.h"

#include <optional>
#include <stdexcept>

#include "io/remote/credential_files.h"
#include "io/remote/service.h"
#include "io/sdk/sdk.h"
#include "runtime/module.h"

namespace calve::io {
namespace {

std::optional<Setting> PrincipalsSecret(const Settings& settings) {
  return settings.Find({"adls.client-secret", "AZURE_CLIENT_SECRET"});
}

Result<Credentials> OfPrincipal(const Settings& settings, const Transport& transport,
                                const Setting& secret, const std::string& scope) {
  const std::string tenant = settings.Text({"adls.tenant-id", "AZURE_TENANT_ID"});
  const std::string client = settings.Text({"adls.client-id", "AZURE_CLIENT_ID"});
  if (tenant.empty() || client.empty()) {
    return Status::Invalid(secret.key, " is set, but not both adls.tenant-id and adls.client-id");
  }
  ARROW_ASSIGN_OR_RAISE(std::string url, ParseEndpoint(settings.Find({"AZURE_AUTHORITY_HOST"})));
  if (url.empty()) url = "https://login.microsoftonline.com";
  const Form form = {{"grant_type", "client_credentials"},
                     {"client_id", client},
                     {"client_secret", secret.value},
                     {"scope", scope}};
  return Service(transport.Brief())
      .FetchToken(url + "/" + UrlEscape(tenant) + "/oauth2/v2.0/token", form,
                  "the service principal " + client);
}

Result<Credentials> OfChain(const Transport& transport, const std::string& scope) {
  ARROW_ASSIGN_OR_RAISE(const auto ask, CALVE_MODULE_FUNCTION("azure", calve_ask_azure_sdk));
  Credentials credentials;
  try {
    ask(scope.c_str(), CaBundle(transport.http), &credentials);
  } catch (const std::logic_error&) {
    return Status::Invalid(
        "Azure's default chain cannot use its settings; check AZURE_AUTHORITY_HOST and the other "
        "AZURE_* variables");
  }
  return credentials;
}

}  // namespace

Result<Credentials> FetchEntraToken(const Settings& settings, const Transport& transport,
                                    const std::string& scope) {
  const std::optional<Setting> secret = PrincipalsSecret(settings);
  return secret ? OfPrincipal(settings, transport, *secret, scope) : OfChain(transport, scope);
}

std::shared_ptr<CredentialProvider> EntraCredentials(const runtime::Resources& resources,
                                                     const Settings& settings,
                                                     const Transport& transport) {
  const std::optional<Setting> secret = PrincipalsSecret(settings);
  const bool vended = secret && settings.Catalogs().Find({secret->key});
  const auto fetch = [settings, transport, vended]() -> Result<Credentials> {
    ARROW_ASSIGN_OR_RAISE(Credentials credentials,
                          FetchEntraToken(settings, transport, kAzureStorageScope));
    credentials.vended = vended;
    return credentials;
  };
  const std::string identity =
      Joined({"azure", settings.Own().Fingerprint(), settings.Text({"adls.tenant-id"}),
              settings.Text({"adls.client-id"}), settings.Text({"adls.client-secret"}),
              vended ? "vended" : ""});
  return SharedCredentials(resources, identity, {CredentialFiles(settings).azure_profile}, fetch);
}

}  // namespace calve::io
