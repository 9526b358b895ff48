#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "io/credentials.h"
#include "io/http/retry.h"
#include "io/remote/settings.h"
#include "io/remote/tokens.h"

namespace calve::io {

/// A role to ask STS for. A plain value.
struct AwsRole {
  std::string arn;
  std::string session_name;
  /// If set, the token in this file is the proof of identity, and no keys are needed.
  std::string token_file;
  /// Further fields of the request: an external id, a duration, tags.
  Form fields;
};

/// Whose credentials to use. A plain value.
struct AwsIdentity {
  /// Where they are looked up, if there are no fixed ones.
  Settings settings{{}, {}};
  /// Set where a profile was asked for by name.
  std::optional<Setting> profile;
  /// Assumed on top of the other credentials.
  std::optional<AwsRole> role;
  std::string sts_endpoint;
  std::string sts_region;
};

/// How to reach S3, or a store that speaks its protocol. A plain value.
struct S3Config : Transport {
  /// With its scheme and no trailing slash. Empty means AWS's own, by region.
  std::string endpoint;
  /// Whether only a catalog names that endpoint, and it is not AWS's own.
  bool unvouched = false;
  /// Tried first; a bucket that is elsewhere says so.
  std::string region = "us-east-1";
  /// Unset means the bucket is part of the host on AWS, and of the path elsewhere.
  std::optional<bool> path_style;
  /// The keys that properties or variables give, before any role is assumed.
  std::optional<Credentials> credentials;
  AwsIdentity identity;
};

/// Properties win over variables, and those over the profile, whose files this reads. A failure
/// names the setting, and never a secret.
Result<S3Config> ParseS3Config(const Settings& settings);

/// The keys in the AWS_* variables, if any.
Result<std::optional<Credentials>> KeysInVariables(const Settings& settings);

/// AWS's own URL for a service, such as "sts".
std::string AwsEndpoint(std::string_view service, std::string_view region);

/// Where a bucket's escaped keys are appended. It ends in a slash.
std::string BucketUrl(const S3Config& config, std::string_view bucket, std::string_view region);

/// Has `request` signed with SigV4, unless the credentials are anonymous.
void SignForAws(HttpRequest& request, std::string service, std::string region,
                const Credentials& credentials);

}  // namespace calve::io
