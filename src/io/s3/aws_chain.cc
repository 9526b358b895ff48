#include "io/s3/aws_chain.h"

#include <arrow/filesystem/s3fs.h>
#include <aws/core/auth/AWSCredentialsProvider.h>
#include <aws/core/auth/SSOCredentialsProvider.h>

#include <cstdlib>
#include <mutex>

namespace calve::io {
namespace {

// The SDK is a global of the process, so this is too. Held while the SDK is in use.
std::mutex sdk_mutex;

void FinalizeSdk() {
  const std::lock_guard lock(sdk_mutex);
  if (const Status status = arrow::fs::EnsureS3Finalized(); !status.ok()) status.Warn();
}

Aws::Auth::AWSCredentials Ask(AwsSdkSource source, const Aws::String& profile) {
  switch (source) {
    case AwsSdkSource::kProcess:
      return Aws::Auth::ProcessCredentialsProvider(profile).GetAWSCredentials();
    case AwsSdkSource::kSso:
      return Aws::Auth::SSOCredentialsProvider(profile).GetAWSCredentials();
    case AwsSdkSource::kInstance:
      return Aws::Auth::InstanceProfileCredentialsProvider().GetAWSCredentials();
    case AwsSdkSource::kDefaultChain:
      break;
  }
  return arrow::fs::S3Options::Defaults().credentials_provider->GetAWSCredentials();
}

}  // namespace

Result<Credentials> AskAwsSdk(AwsSdkSource source, const std::string& profile) {
  const std::lock_guard lock(sdk_mutex);
  const bool started_here = !arrow::fs::IsS3Initialized();
  ARROW_RETURN_NOT_OK(Within("the AWS SDK", arrow::fs::EnsureS3Initialized()));
  // No object of the SDK's is kept, so none can outlive it.
  const Aws::Auth::AWSCredentials found = Ask(source, Aws::String(profile));
  // The SDK cannot start twice, so it runs until the process ends. Registered after its first use,
  // this runs before the statics that it needs are destroyed.
  if (started_here && std::atexit(FinalizeSdk) != 0) return Status::OutOfMemory("out of memory");

  const auto left = found.GetExpiration().Millis() - Aws::Utils::DateTime::CurrentTimeMillis();
  return Credentials{.access_key_id = std::string(std::string_view(found.GetAWSAccessKeyId())),
                     .secret_access_key = std::string(std::string_view(found.GetAWSSecretKey())),
                     .token = std::string(std::string_view(found.GetSessionToken())),
                     .source = "the AWS credential chain",
                     .lifetime = static_cast<double>(left) / 1000};
}

}  // namespace calve::io
