#pragma once

#include <memory>

#include "io/credentials.h"

namespace calve::io {

/// The AWS SDK's default chain: profiles, SSO, web identity, container and instance roles. The SDK
/// starts at first use. Where the chain has nothing, requests are anonymous.
std::shared_ptr<CredentialProvider> AwsChainCredentials(const runtime::Resources& resources);

}  // namespace calve::io
