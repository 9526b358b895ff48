#include "io/sdk/aws_login.h"

#include <aws/auth/credentials.h>
#include <aws/core/Globals.h>
#include <aws/core/auth/CrtCredentialsProvider.h>
#include <aws/core/client/UserAgent.h>
#include <aws/core/utils/HashingUtils.h>
#include <aws/core/utils/json/JsonSerializer.h>
#include <aws/crt/auth/Credentials.h>
#include <aws/crt/io/Bootstrap.h>
#include <aws/crt/io/TlsOptions.h>

#include <chrono>

namespace calve::io {
namespace {

// The SDK would renew them at every start, which costs a request and rewrites the user's token.
Aws::Auth::AWSCredentials CachedLogin(const Settings& settings, const std::string& session) {
  using Aws::Utils::HashingUtils;
  std::string folder = settings.Text({"AWS_LOGIN_CACHE_DIRECTORY"});
  if (folder.empty()) folder = settings.Text({"HOME"}) + "/.aws/login/cache";
  const std::string name = HashingUtils::HexEncode(HashingUtils::CalculateSHA256(session));
  const Aws::Utils::Json::JsonValue file(ReadSmallFile(folder + "/" + name + ".json").ValueOr(""));
  if (!file.WasParseSuccessful() || !file.View().ValueExists("accessToken")) return {};
  const auto keys = file.View().GetObject("accessToken");
  return {keys.GetString("accessKeyId"),
          keys.GetString("secretAccessKey"),
          keys.GetString("sessionToken"),
          {keys.GetString("expiresAt"), Aws::Utils::DateFormat::ISO_8601}};
}

}  // namespace

Aws::Auth::AWSCredentials KeysOfLogin(const AwsIdentity& identity, const std::string& profile,
                                      const std::string& session) {
  constexpr std::chrono::minutes kLeastLeft(5);
  constexpr std::chrono::seconds kLongestRenewal(10);
  Aws::Auth::AWSCredentials cached = CachedLogin(identity.settings, session);
  if (cached.IsEmpty() || cached.GetExpiration() > Aws::Utils::DateTime::Now() + kLeastLeft) {
    return cached;
  }
  // The SDK's own LoginCredentialsProvider takes no profile's name.
  const auto make = [&]() -> std::shared_ptr<Aws::Crt::Auth::ICredentialsProvider> {
    Aws::Crt::Io::TlsContextOptions trust = Aws::Crt::Io::TlsContextOptions::InitDefaultClient();
    const std::string bundle = CaBundle(identity.http);
    if (!bundle.empty()) trust.OverrideDefaultTrustStore(nullptr, bundle.c_str());
    const Aws::Crt::Io::TlsContext tls(trust, Aws::Crt::Io::TlsMode::CLIENT);
    if (!tls) return nullptr;
    aws_credentials_provider_login_options options{};
    options.profile_name_override = Aws::Crt::ByteCursorFromCString(profile.c_str());
    options.bootstrap = Aws::GetDefaultClientBootstrap()->GetUnderlyingHandle();
    options.tls_ctx = tls.GetUnderlyingHandle();
    auto* made = aws_credentials_provider_new_login(Aws::Crt::ApiAllocator(), &options);
    return made ? std::make_shared<Aws::Crt::Auth::CredentialsProvider>(made) : nullptr;
  };
  return Aws::Auth::CrtCredentialsProvider(
             make, kLongestRenewal, Aws::Client::UserAgentFeature::CREDENTIALS_LOGIN, "calve")
      .GetAWSCredentials();
}

}  // namespace calve::io
