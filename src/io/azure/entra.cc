#include "io/azure/entra.h"

#include "io/remote/service.h"
#include "io/sdk/sdk.h"
#include "runtime/module.h"

namespace calve::io {
namespace {

constexpr const char* kScope = "https://storage.azure.com/.default";

Result<Credentials> OfPrincipal(const Settings& settings, const Transport& transport,
                                const Setting& secret) {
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
                     {"scope", kScope}};
  return Service(transport.Brief())
      .FetchToken(url + "/" + UrlEscape(tenant) + "/oauth2/v2.0/token", form,
                  "the service principal " + client);
}

Result<Credentials> OfChain(const Transport& transport) {
  ARROW_ASSIGN_OR_RAISE(const auto ask, CALVE_MODULE_FUNCTION("azure", calve_ask_azure_sdk));
  Credentials credentials;
  ask(kScope, CaBundle(transport.http), &credentials);
  return credentials;
}

}  // namespace

std::shared_ptr<CredentialProvider> EntraCredentials(const runtime::Resources& resources,
                                                     const Settings& settings,
                                                     const Transport& transport) {
  return RenewedCredentials(resources, [settings, transport]() -> Result<Credentials> {
    const auto secret = settings.Find({"adls.client-secret", "AZURE_CLIENT_SECRET"});
    if (!secret) return OfChain(transport);
    ARROW_ASSIGN_OR_RAISE(Credentials credentials, OfPrincipal(settings, transport, *secret));
    credentials.vended = settings.Catalogs().Find({secret->key}).has_value();
    return credentials;
  });
}

}  // namespace calve::io
