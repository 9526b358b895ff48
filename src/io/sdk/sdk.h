#pragma once

#include <string>

#include "io/credentials.h"

// The credential chains of the clouds' own SDKs. Each source of this folder is a module.
namespace calve::io {

/// What is left to the AWS SDK. Its default chain ends with container and instance roles.
enum class AwsSdkSource { kDefaultChain, kProcess, kSso, kInstance };

}  // namespace calve::io

// Both block, are thread-safe, and leave the keys and the token empty where the source has none.
// `ca_bundle` is a file of certificates, or empty for libcurl's own, which a package does not hold.
extern "C" {
void calve_ask_aws_sdk(calve::io::AwsSdkSource source, const std::string& profile,
                       const std::string& ca_bundle, calve::io::Credentials* found);
void calve_ask_azure_sdk(const char* scope, const std::string& ca_bundle,
                         calve::io::Credentials* found);
}
