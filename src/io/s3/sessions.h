#pragma once

#include <memory>

#include "io/s3/config.h"

namespace calve::io {

/// Has `request` signed for the route, with a session's keys or with others.
void SignForBucket(HttpRequest& request, const BucketRoute& route, const Credentials& credentials,
                   bool of_session);

/// Gives the credentials of `base`; for a directory bucket, those of a session that they open.
std::shared_ptr<CredentialProvider> WithBucketSessions(const runtime::Resources& resources,
                                                       const S3Config& config,
                                                       std::shared_ptr<CredentialProvider> base);

}  // namespace calve::io
