#include <aws/core/Aws.h>
#include <aws/core/auth/AWSCredentialsProviderChain.h>
#include <aws/core/auth/SSOCredentialsProvider.h>

#include <cstdlib>
#include <mutex>
#include <new>
#include <utility>

#include "io/sdk/sdk.h"

namespace calve::io {
namespace {

// The SDK is a global of the process, so these are too. The mutex is held while it is in use.
std::mutex sdk_mutex;
bool sdk_started = false;

Aws::SDKOptions SdkOptions() {
  Aws::SDKOptions options;
  // calve's own requests use both, and may outlast the SDK.
  options.httpOptions.initAndCleanupCurl = false;
  options.cryptoOptions.initAndCleanupOpenSSL = false;
  return options;
}

void StopSdk() {
  const std::lock_guard lock(sdk_mutex);
  Aws::ShutdownAPI(SdkOptions());
}

Aws::Auth::AWSCredentials AskSso(const Aws::String& profile, const std::string& ca_bundle) {
  const auto config = std::make_shared<Aws::Client::ClientConfiguration>(
      Aws::Client::ClientConfigurationInitValues{.shouldDisableIMDS = true});
  config->caFile = Aws::String(ca_bundle);
  return Aws::Auth::SSOCredentialsProvider(profile, config).GetAWSCredentials();
}

Aws::Auth::AWSCredentials Ask(AwsSdkSource source, const Aws::String& profile,
                              const std::string& ca_bundle) {
  switch (source) {
    case AwsSdkSource::kProcess:
      return Aws::Auth::ProcessCredentialsProvider(profile).GetAWSCredentials();
    case AwsSdkSource::kSso:
      return AskSso(profile, ca_bundle);
    case AwsSdkSource::kInstance:
      return Aws::Auth::InstanceProfileCredentialsProvider().GetAWSCredentials();
    case AwsSdkSource::kDefaultChain:
      break;
  }
  return Aws::Auth::DefaultAWSCredentialsProviderChain().GetAWSCredentials();
}

}  // namespace
}  // namespace calve::io

void calve_ask_aws_sdk(calve::io::AwsSdkSource source, const std::string& profile,
                       const std::string& ca_bundle, calve::io::Credentials* found) {
  using namespace calve::io;
  const std::lock_guard lock(sdk_mutex);
  const bool is_first = !std::exchange(sdk_started, true);
  if (is_first) Aws::InitAPI(SdkOptions());
  // No object of the SDK's is kept, so none can outlive it.
  const Aws::Auth::AWSCredentials given = Ask(source, Aws::String(profile), ca_bundle);
  // The SDK cannot start twice, so it runs until the process ends. Registered after its first use,
  // this runs before the statics that it needs are destroyed.
  if (is_first && std::atexit(StopSdk) != 0) throw std::bad_alloc();

  const auto left = given.GetExpiration().Millis() - Aws::Utils::DateTime::CurrentTimeMillis();
  *found = {.access_key_id = std::string(std::string_view(given.GetAWSAccessKeyId())),
            .secret_access_key = std::string(std::string_view(given.GetAWSSecretKey())),
            .token = std::string(std::string_view(given.GetSessionToken())),
            .source = "the AWS credential chain",
            .lifetime = static_cast<double>(left) / 1000};
}
