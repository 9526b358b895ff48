#pragma once

#include <memory>

#include "io/credentials.h"
#include "io/s3/config.h"
#include "io/store.h"

namespace calve::io {

/// Objects at `s3://BUCKET/KEY`, under any spelling of the scheme. Its own credentials are not
/// looked at: `credentials` is asked instead.
std::shared_ptr<Store> MakeS3Store(const S3Config& config,
                                   std::shared_ptr<CredentialProvider> credentials);

}  // namespace calve::io
