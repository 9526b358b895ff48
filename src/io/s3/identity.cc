#include "io/s3/identity.h"

#include <algorithm>
#include <utility>

#include "io/remote/credential_files.h"
#include "io/sdk/sdk.h"
#include "runtime/module.h"

namespace calve::io {
namespace {

// Seconds. Keys in a file name no expiry, yet other programs rewrite that file.
constexpr double kLongestLifetime = 3600;

// A key, its secret and its token belong together, so two sources are never mixed.
Result<std::optional<Credentials>> KeysIn(const Settings& settings, const std::string& id,
                                          const std::string& secret, const std::string& token) {
  Credentials credentials{settings.Text({id}), settings.Text({secret}), settings.Text({token}),
                          fmt::format("{} and {}", id, secret)};
  if (credentials.access_key_id.empty() != credentials.secret_access_key.empty()) {
    return Status::Invalid("only one of ", credentials.source, " is set; set both or neither");
  }
  if (credentials.access_key_id.empty()) return std::nullopt;
  for (const std::string& key : {id, secret, token}) {
    if (settings.Text({key}).find_first_of("\r\n") != std::string::npos) {
      return Status::Invalid(key, " has a line break in it");
    }
  }
  return credentials;
}

Result<std::optional<Credentials>> ParseCredentials(const Settings& settings,
                                                    const std::string& prefix) {
  ARROW_ASSIGN_OR_RAISE(const auto anonymous, settings.Flag({prefix + ".anonymous"}));
  if (anonymous.value_or(false)) return Credentials{.source = prefix + ".anonymous"};
  for (const std::string& start : {prefix, std::string("client")}) {
    ARROW_ASSIGN_OR_RAISE(auto keys,
                          KeysIn(settings, start + ".access-key-id", start + ".secret-access-key",
                                 start + ".session-token"));
    if (keys) return keys;
  }
  // As with `aws --profile`, a profile that is named outright wins over the variables.
  if (settings.Find({prefix + ".profile-name", "client.profile-name"})) return std::nullopt;
  return KeysIn(settings, "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN");
}

Result<std::optional<AwsRole>> ParseRole(const Settings& settings, const std::string& prefix) {
  constexpr std::string_view kTags = "client.assume-role.tags.";
  AwsRole role{
      .arn = settings.Text({prefix + ".role-arn", "client.role-arn", "client.assume-role.arn"}),
      .session_name = settings.Text({prefix + ".role-session-name", "client.role-session-name",
                                     "client.assume-role.session-name"}),
      .external_id = settings.Text({"client.assume-role.external-id"})};
  if (role.arn.empty()) return std::nullopt;
  ARROW_RETURN_NOT_OK(settings.Read({"client.assume-role.timeout-sec"}, false, role.duration));
  for (const auto& [key, value] : settings.properties()) {
    if (key.starts_with(kTags)) role.tags[key.substr(kTags.size())] = value;
  }
  return role;
}

Status ParseRegion(const std::optional<Setting>& setting, std::string& region) {
  if (!setting) return Status::OK();
  if (!IsPlainName(setting->value)) {
    return Status::Invalid(setting->key, " is '", setting->value, "', which is no region's name");
  }
  region = setting->value;
  return Status::OK();
}

// A file that is missing or may not be read counts as empty, as it does for AWS's tools.
bool FilesMention(const AwsIdentity& identity, const std::string& word) {
  return ReadSmallFile(identity.config_file).ValueOr("").find(word) != std::string::npos ||
         ReadSmallFile(identity.credentials_file).ValueOr("").find(word) != std::string::npos;
}

// Java's classes that choose who signs. To ignore one would be to read as someone else.
Status RefuseJavaClasses(const Settings& own, const std::string& prefix, bool has_keys) {
  for (const std::string& key : Settings::Keys{"client.factory", prefix + ".client-factory-impl",
                                               "client.credentials-provider"}) {
    const std::string named = own.Text({key});
    const std::string name = named.substr(named.find_last_of(".$") + 1);
    if (named.empty() || name == "AssumeRoleAwsClientFactory" ||
        name == "DefaultAwsClientFactory" || name == "DefaultS3FileIOAwsClientFactory" ||
        name == "DefaultCredentialsProvider" || (has_keys && key.ends_with("provider"))) {
      continue;
    }
    return Status::NotImplemented(
        key, " names the Java class ", name,
        ", which is not supported; give keys, a profile or a role instead");
  }
  return Status::OK();
}

Result<bool> FlagOf(const AwsIdentity& identity, const Settings::Keys& keys,
                    const std::string& profile_key) {
  ARROW_ASSIGN_OR_RAISE(const auto found, identity.Find(identity.settings, keys, profile_key));
  if (!found) return false;
  const Properties only = {{found->key, found->value}};
  ARROW_ASSIGN_OR_RAISE(const auto flag, Settings(only, only).Flag({found->key}));
  return flag.value_or(false);
}

// The user's own settings, and all that a catalog may have added.
std::string FingerprintOf(const AwsIdentity& identity) {
  const Credentials keys = identity.credentials.value_or(Credentials());
  const AwsRole role = identity.role.value_or(AwsRole());
  return Joined({"aws", identity.ca_setting, identity.settings.Fingerprint(), identity.sts_region,
                 keys.access_key_id, keys.secret_access_key, keys.token, keys.source, role.arn,
                 role.session_name, role.external_id, std::to_string(role.duration),
                 Settings(role.tags, {}).Fingerprint()});
}

}  // namespace

Result<std::optional<Setting>> AwsIdentity::Find(const Settings& among, const Settings::Keys& keys,
                                                 const std::string& key,
                                                 const std::string& service) const {
  if (auto found = among.Find(keys)) return found;
  if (!FilesMention(*this, key)) return std::nullopt;
  ARROW_ASSIGN_OR_RAISE(const auto read, CALVE_MODULE_FUNCTION("aws", calve_read_aws_profile));
  Result<std::string> value;
  read(*this, key, service, &value);
  ARROW_RETURN_NOT_OK(value.status());
  if (value->empty()) return std::nullopt;
  return Setting{key + " in the AWS profile '" + profile.value + "'", *value};
}

Result<AwsIdentity> ParseAwsIdentity(const Settings& settings, const std::string& prefix,
                                     const std::string& region) {
  const Settings own = settings.Own();
  ARROW_ASSIGN_OR_RAISE(Transport transport, ParseTransport(settings, prefix));
  AwsIdentity identity{std::move(transport), own};
  ARROW_ASSIGN_OR_RAISE(identity.role, ParseRole(settings, prefix));
  ARROW_ASSIGN_OR_RAISE(identity.credentials, ParseCredentials(settings.Catalogs(), prefix));
  if (identity.credentials) {
    identity.credentials->vended = true;
  } else {
    ARROW_ASSIGN_OR_RAISE(identity.credentials, ParseCredentials(own, prefix));
  }
  ARROW_RETURN_NOT_OK(RefuseJavaClasses(
      own, prefix,
      own.Find({prefix + ".access-key-id", prefix + ".anonymous", "client.access-key-id"})
          .has_value()));
  identity.profile = own.Find({prefix + ".profile-name", "client.profile-name", "AWS_PROFILE",
                               "AWS_DEFAULT_PROFILE"})
                         .value_or(identity.profile);
  const CredentialFiles files(own);
  identity.config_file = files.aws_config;
  identity.credentials_file = files.aws_credentials;
  if (identity.profile.value != "default" && !FilesMention(identity, identity.profile.value)) {
    return identity.MissingProfile();
  }

  std::optional<Setting> found = Setting{"the signing region", region};
  if (region.empty()) {
    ARROW_ASSIGN_OR_RAISE(
        found, identity.Find(settings,
                             {prefix + ".region", "client.region", "client.assume-role.region",
                              "AWS_REGION", "AWS_DEFAULT_REGION"},
                             "region"));
  }
  ARROW_RETURN_NOT_OK(ParseRegion(found, identity.region));
  identity.has_region = found.has_value();
  identity.sts_region = identity.region;
  ARROW_RETURN_NOT_OK(
      ParseRegion(settings.Find({"client.assume-role.region"}), identity.sts_region));
  ARROW_ASSIGN_OR_RAISE(found,
                        identity.Find(own, {identity.ca_setting, "AWS_CA_BUNDLE"}, "ca_bundle"));
  if (found) identity.http.ca_bundle = found->value;
  ARROW_ASSIGN_OR_RAISE(identity.fips,
                        FlagOf(identity, {"AWS_USE_FIPS_ENDPOINT"}, "use_fips_endpoint"));
  ARROW_ASSIGN_OR_RAISE(
      identity.dual_stack,
      FlagOf(identity, {prefix + ".dualstack-enabled", "AWS_USE_DUALSTACK_ENDPOINT"},
             "use_dualstack_endpoint"));
  return identity;
}

std::shared_ptr<CredentialProvider> AwsCredentials(const runtime::Resources& resources,
                                                   const AwsIdentity& identity) {
  if (identity.credentials && !identity.role) return FixedCredentials(*identity.credentials);
  const auto fetch = [identity]() -> Result<Credentials> {
    ARROW_ASSIGN_OR_RAISE(const auto ask, CALVE_MODULE_FUNCTION("aws", calve_ask_aws_sdk));
    Result<Credentials> found;
    ask(identity, &found);
    ARROW_ASSIGN_OR_RAISE(Credentials credentials, std::move(found));
    // Where they seem expired already, our clock may be wrong: the store is left to judge.
    if (credentials.lifetime <= 0) credentials.lifetime = kLongestLifetime;
    credentials.lifetime = std::min(credentials.lifetime, kLongestLifetime);
    return credentials;
  };
  return SharedCredentials(resources, FingerprintOf(identity),
                           {identity.config_file, identity.credentials_file}, fetch);
}

void SignForAws(HttpRequest& request, std::string service, std::string region,
                const Credentials& credentials) {
  if (credentials.access_key_id.empty()) return;
  request.signing = {std::move(service), std::move(region), credentials.access_key_id,
                     credentials.secret_access_key};
  if (!credentials.token.empty()) {
    request.headers.emplace_back("x-amz-security-token", credentials.token);
  }
}

}  // namespace calve::io
