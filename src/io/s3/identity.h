#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "io/credentials.h"
#include "io/remote/settings.h"

namespace calve::io {

/// A role to ask STS for. A plain value.
struct AwsRole {
  std::string arn;
  std::string session_name;
  /// If set, the token in this file is the proof of identity, and no keys are needed.
  std::string token_file;
  std::string external_id;
  /// Seconds, or zero to leave it to STS.
  int duration = 0;
  Properties tags;
};

/// Who signs requests to one of AWS's services. A plain value.
struct AwsIdentity : Transport {
  /// The user's own, by which credentials are looked up if there are no fixed ones.
  Settings settings{{}, {}};
  /// Its key is empty unless a setting names it.
  Setting profile{"", "default"};
  std::string config_file;
  std::string credentials_file;
  std::string region = "us-east-1";
  /// False where that is only the default.
  bool has_region = false;
  /// Which kind of AWS's own endpoints to use. One that the user names is taken as it is.
  bool fips = false;
  bool dual_stack = false;
  /// The keys that properties or variables give, before any role is assumed.
  std::optional<Credentials> credentials;
  /// Assumed on top of the other credentials.
  std::optional<AwsRole> role;
  std::string sts_region;

  Status MissingProfile() const {
    return Status::Invalid(profile.key, " is '", profile.value,
                           "', but AWS's config and credentials files have no such profile");
  }

  /// The first of `keys` that is set in `among`, else what the profile has under `key`, for
  /// `service` or for all. Blocks, and loads the SDK, only where the files mention `key`.
  Result<std::optional<Setting>> Find(const Settings& among, const Settings::Keys& keys,
                                      const std::string& key,
                                      const std::string& service = "") const;
};

/// Reads the properties under `prefix`, such as "s3", then those under "client", then variables,
/// then the profile. `region` wins over them all, unless it is empty.
Result<AwsIdentity> ParseAwsIdentity(const Settings& settings, const std::string& prefix,
                                     const std::string& region = "");

/// Its keys, a web identity, a profile or the SDK's chain, and then any role. Nothing is fetched
/// before first use. With no source, requests are anonymous.
std::shared_ptr<CredentialProvider> AwsCredentials(const runtime::Resources& resources,
                                                   const AwsIdentity& identity);

/// Has `request` signed with SigV4, unless the credentials are anonymous.
void SignForAws(HttpRequest& request, std::string service, std::string region,
                const Credentials& credentials);

}  // namespace calve::io
