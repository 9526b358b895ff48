#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "io/s3/identity.h"

namespace calve::io {

/// How to reach S3, or a store that speaks its protocol. The region is tried first; a bucket that
/// is elsewhere says so. A plain value.
struct S3Config : AwsIdentity {
  /// With its scheme and no trailing slash. Empty means AWS's own, by region.
  std::string endpoint;
  /// Whether only a catalog names that endpoint, and it is not AWS's own.
  bool unvouched = false;
  /// Unset means the bucket is part of the host on AWS, and of the path elsewhere.
  std::optional<bool> path_style;
};

Result<S3Config> ParseS3Config(const Settings& settings);

/// Where a bucket's escaped keys are appended. It ends in a slash.
std::string BucketUrl(const S3Config& config, std::string_view bucket, std::string_view region);

}  // namespace calve::io
