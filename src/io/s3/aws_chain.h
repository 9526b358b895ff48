#pragma once

#include <string>

#include "io/credentials.h"

namespace calve::io {

/// What is left to the AWS SDK. Its default chain ends with container and instance roles.
enum class AwsSdkSource { kDefaultChain, kProcess, kSso, kInstance };

/// Blocks, and starts the SDK at first use. The keys are empty where the source has none.
Result<Credentials> AskAwsSdk(AwsSdkSource source, const std::string& profile);

}  // namespace calve::io
