#include "io/s3/aws_chain.h"

#include <arrow/filesystem/s3fs.h>
#include <aws/core/auth/AWSCredentialsProvider.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <utility>

namespace calve::io {
namespace {

// Seconds. Keys in a file name no expiry, yet other programs rewrite that file.
constexpr double kLongestLifetime = 3600;

// The SDK is a global of the process, so this is too. Held while the SDK is in use.
std::mutex sdk_mutex;

void FinalizeSdk() {
  const std::lock_guard lock(sdk_mutex);
  if (const Status status = arrow::fs::EnsureS3Finalized(); !status.ok()) status.Warn();
}

Result<Credentials> AskChain() {
  const std::lock_guard lock(sdk_mutex);
  const bool started_here = !arrow::fs::IsS3Initialized();
  ARROW_RETURN_NOT_OK(Within("the AWS SDK", arrow::fs::EnsureS3Initialized()));
  // No object of the SDK's is kept, so none can outlive it.
  const Aws::Auth::AWSCredentials found =
      arrow::fs::S3Options::Defaults().credentials_provider->GetAWSCredentials();
  // The SDK cannot start twice, so it runs until the process ends. Registered after its first use,
  // this runs before the statics that it needs are destroyed.
  if (started_here && std::atexit(FinalizeSdk) != 0) return Status::OutOfMemory("out of memory");

  const auto left = found.GetExpiration().Millis() - Aws::Utils::DateTime::CurrentTimeMillis();
  return Credentials{
      .access_key_id{std::string_view(found.GetAWSAccessKeyId())},
      .secret_access_key{std::string_view(found.GetAWSSecretKey())},
      .token{std::string_view(found.GetSessionToken())},
      .source = "the AWS credential chain",
      // Where they seem expired already, our clock may be wrong: the store is left to judge.
      .lifetime = left > 0 ? std::min(static_cast<double>(left) / 1000, kLongestLifetime)
                           : kLongestLifetime};
}

}  // namespace

std::shared_ptr<CredentialProvider> AwsChainCredentials(const runtime::Resources& resources) {
  return RenewedCredentials(resources, [had_keys = false]() mutable -> Result<Credentials> {
    ARROW_ASSIGN_OR_RAISE(Credentials credentials, AskChain());
    if (had_keys && credentials.access_key_id.empty()) {
      return Status::IOError("the AWS credential chain no longer gives credentials; log in again");
    }
    had_keys = !credentials.access_key_id.empty();
    return credentials;
  });
}

}  // namespace calve::io
