#pragma once

#include <memory>

#include "io/s3/config.h"

namespace calve::io {

/// The credentials that `config` asks for: its keys, a web identity, a profile or the SDK's chain,
/// and then any role. Nothing is fetched before first use. With no source, requests are anonymous.
std::shared_ptr<CredentialProvider> AwsCredentials(const runtime::Resources& resources,
                                                   const S3Config& config);

}  // namespace calve::io
