#pragma once

#include <aws/core/auth/AWSCredentials.h>

#include <string>

#include "io/s3/identity.h"

namespace calve::io {

/// The keys of a profile that `aws login` wrote, or empty ones. Needs a running SDK. Blocks.
Aws::Auth::AWSCredentials KeysOfLogin(const AwsIdentity& identity, const std::string& profile,
                                      const std::string& session);

}  // namespace calve::io
