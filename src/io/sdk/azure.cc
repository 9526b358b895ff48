#include <azure/core/http/curl_transport.hpp>
#include <azure/identity/default_azure_credential.hpp>
#include <chrono>

#include "io/sdk/sdk.h"

void calve_ask_azure_sdk(const char* scope, const std::string& ca_bundle,
                         calve::io::Credentials* found) {
  *found = {.source = "Azure's default chain", .bearer = true};
  Azure::Core::Credentials::TokenRequestContext wanted;
  wanted.Scopes = {scope};
  Azure::Core::Http::CurlTransportOptions curl;
  curl.CAInfo = ca_bundle;
  Azure::Core::Credentials::TokenCredentialOptions options;
  options.Transport.Transport = std::make_shared<Azure::Core::Http::CurlTransport>(curl);
  try {
    const auto given = Azure::Identity::DefaultAzureCredential(options).GetToken(wanted, {});
    found->token = given.Token;
    const std::chrono::duration<double> left =
        given.ExpiresOn - Azure::DateTime(std::chrono::system_clock::now());
    // Where it seems expired already, our clock may be wrong: the store is left to judge.
    if (left.count() > 0) found->lifetime = left.count();
  } catch (const Azure::Core::Credentials::AuthenticationException&) {
    // That is how the chain says that it has nothing. The container may be public.
    found->bearer = false;
  }
}
