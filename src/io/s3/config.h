#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "calve/options.h"
#include "io/credentials.h"
#include "io/http/message.h"
#include "io/http/retry.h"

namespace calve::io {

/// How to reach S3, or a store that speaks its protocol. A plain value.
struct S3Config {
  /// With its scheme and no trailing slash. Empty means AWS's own, by region.
  std::string endpoint;
  /// Tried first; a bucket that is elsewhere says so.
  std::string region = "us-east-1";
  /// Unset means the bucket is part of the host on AWS, and of the path elsewhere.
  std::optional<bool> path_style;
  /// Unset where neither properties nor variables give any.
  std::optional<Credentials> credentials;
  HttpOptions http;
  RetryPolicy retry;
};

/// The process's AWS_* variables.
Properties AwsVariables();

/// Properties win over variables. A failure names the setting, and never a secret.
Result<S3Config> ParseS3Config(const Properties& properties, const Properties& variables);

/// Whether `text` could be a bucket or a region, and so may go into a host name.
bool IsPlainName(std::string_view text);

/// Where a bucket's escaped keys are appended. It ends in a slash.
std::string BucketUrl(const S3Config& config, std::string_view bucket, std::string_view region);

}  // namespace calve::io
