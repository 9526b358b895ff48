#pragma once

#include <optional>
#include <string>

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
  bool accelerated = false;
  bool requester_pays = false;
  /// By bucket, the ARN or alias through which it is read.
  Properties access_points;
  bool use_arn_region = true;
  /// For SSE-C, in base 64; else empty.
  std::string customer_key;
  std::string customer_key_md5;
};

Result<S3Config> ParseS3Config(const Settings& settings);

/// The way to one bucket. A plain value.
struct BucketRoute {
  /// Where its escaped keys are appended. It ends in a slash.
  std::string url;
  /// What signatures are made for.
  std::string region;
  std::string service = "s3";

  /// Whether it is a directory bucket, which is read with the keys of a session.
  bool has_sessions() const { return service == "s3express"; }
};

/// Loads the SDK unless the bucket and its endpoint are of the plain kind. Sends no request.
Result<BucketRoute> FindBucketRoute(const S3Config& config, const std::string& bucket,
                                    const std::string& region);

}  // namespace calve::io
