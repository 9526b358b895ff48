#pragma once

#include <string>

#include "io/credentials.h"

// The credential chains of the clouds' own SDKs. Each source of this folder is a module.
namespace calve::io {

/// What is left to the AWS SDK. Its default chain ends with container and instance roles.
enum class AwsSdkSource { kDefaultChain, kProcess, kSso, kInstance };

}  // namespace calve::io

// Both block, are thread-safe, and leave the keys and the token empty where the source has none.
extern "C" {
void calve_ask_aws_sdk(calve::io::AwsSdkSource source, const std::string& profile,
                       calve::io::Credentials* found);
void calve_ask_azure_sdk(const char* scope, calve::io::Credentials* found);
}
