#include "io/s3/config.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "io/s3/profile.h"

namespace calve::io {
namespace {

// Settings, with the chosen profile behind them.
struct Sources {
  std::optional<Setting> Find(const Settings::Keys& keys, const Settings::Keys& in_profile) const {
    std::optional<Setting> found = settings.Find(keys);
    for (const std::string& key : in_profile) {
      if (!found) found = profiles.Find(profile, key);
    }
    return found;
  }

  Settings settings;
  AwsProfiles profiles;
  std::string profile;
};

// To ignore one of these would be to read under another identity than the one asked for.
Status RefuseUnsupported(const Settings& settings) {
  ARROW_ASSIGN_OR_RAISE(const auto remote, settings.Flag({"s3.remote-signing-enabled"}));
  if (remote.value_or(false) || settings.Find({"s3.signer"})) {
    return Status::NotImplemented(
        "remote signing (s3.signer, s3.remote-signing-enabled) is not supported; give keys "
        "instead");
  }
  return Status::OK();
}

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

Result<std::optional<Credentials>> ParseCredentials(const Settings& settings) {
  ARROW_ASSIGN_OR_RAISE(const auto anonymous, settings.Flag({"s3.anonymous"}));
  if (anonymous.value_or(false)) return Credentials{.source = "s3.anonymous"};
  for (const std::string prefix : {"s3.", "client."}) {
    ARROW_ASSIGN_OR_RAISE(auto keys,
                          KeysIn(settings, prefix + "access-key-id", prefix + "secret-access-key",
                                 prefix + "session-token"));
    if (keys) return keys;
  }
  // As with `aws --profile`, a profile that is named outright wins over the variables.
  if (settings.Find({"s3.profile-name", "client.profile-name"})) return std::nullopt;
  return KeysInVariables(settings);
}

std::optional<AwsRole> ParseRole(const Settings& settings) {
  constexpr std::string_view kTags = "client.assume-role.tags.";
  AwsRole role{.arn = settings.Text({"s3.role-arn", "client.role-arn", "client.assume-role.arn"}),
               .session_name = settings.Text({"s3.role-session-name", "client.role-session-name",
                                              "client.assume-role.session-name"}),
               .fields = {{"ExternalId", settings.Text({"client.assume-role.external-id"})},
                          {"DurationSeconds", settings.Text({"client.assume-role.timeout-sec"})}}};
  if (role.arn.empty()) return std::nullopt;
  int count = 0;
  for (const auto& [key, value] : settings.properties()) {
    if (!key.starts_with(kTags)) continue;
    const std::string member = fmt::format("Tags.member.{}.", ++count);
    role.fields.emplace_back(member + "Key", key.substr(kTags.size()));
    role.fields.emplace_back(member + "Value", value);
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

// Not every host under amazonaws.com is: AWS's customers run many.
bool IsOfAws(const std::string& endpoint) {
  constexpr std::string_view kStart = "https://s3.";
  if (!endpoint.starts_with(kStart)) return endpoint.empty();
  const std::string rest = endpoint.substr(kStart.size());
  const std::string region = rest.substr(0, rest.find('.'));
  return rest == "amazonaws.com" || (IsPlainName(region) && endpoint == AwsEndpoint("s3", region));
}

Status ParseAddresses(const Sources& sources, S3Config& config) {
  const Settings& settings = sources.settings;
  const Sources own{settings.Own(), sources.profiles, sources.profile};
  const auto endpoint = [](const Sources& among) {
    return ParseEndpoint(among.Find({"s3.endpoint", "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"},
                                    {"s3.endpoint_url", "endpoint_url"}));
  };
  ARROW_ASSIGN_OR_RAISE(config.endpoint, endpoint(sources));
  config.unvouched = config.endpoint != endpoint(own).ValueOr("") && !IsOfAws(config.endpoint);
  ARROW_RETURN_NOT_OK(
      ParseRegion(sources.Find({"s3.region", "client.region", "client.assume-role.region",
                                "AWS_REGION", "AWS_DEFAULT_REGION"},
                               {"region"}),
                  config.region));

  ARROW_ASSIGN_OR_RAISE(config.path_style, settings.Flag({"s3.path-style-access"}));
  ARROW_ASSIGN_OR_RAISE(const auto virtual_host, settings.Flag({"s3.force-virtual-addressing"}));
  if (!config.path_style && virtual_host.value_or(false)) config.path_style = false;
  const std::string style = sources.profiles.Text(sources.profile, "s3.addressing_style");
  if (!config.path_style && (style == "path" || style == "virtual")) {
    config.path_style = style == "path";
  }

  AwsIdentity& identity = config.identity;
  identity.sts_region = config.region;
  ARROW_RETURN_NOT_OK(
      ParseRegion(settings.Find({"client.assume-role.region"}), identity.sts_region));
  ARROW_ASSIGN_OR_RAISE(
      identity.sts_endpoint,
      ParseEndpoint(own.Find({"sts.endpoint", "AWS_ENDPOINT_URL_STS", "AWS_ENDPOINT_URL"},
                             {"sts.endpoint_url", "endpoint_url"})));
  if (identity.sts_endpoint.empty())
    identity.sts_endpoint = AwsEndpoint("sts", identity.sts_region);
  return Status::OK();
}

bool FitsInHost(std::string_view bucket) {
  // A dot would fall outside the wildcard of AWS's certificate.
  return std::ranges::all_of(
      bucket, [](unsigned char c) { return std::islower(c) || std::isdigit(c) || c == '-'; });
}

}  // namespace

std::string AwsEndpoint(std::string_view service, std::string_view region) {
  return fmt::format("https://{}.{}.amazonaws.com{}", service, region,
                     region.starts_with("cn-") ? ".cn" : "");
}

Result<std::optional<Credentials>> KeysInVariables(const Settings& settings) {
  return KeysIn(settings, "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN");
}

Result<S3Config> ParseS3Config(const Settings& settings) {
  const Settings own = settings.Own();
  ARROW_RETURN_NOT_OK(RefuseUnsupported(settings));
  S3Config config;
  ARROW_ASSIGN_OR_RAISE(static_cast<Transport&>(config), ParseTransport(settings, "s3"));
  ARROW_ASSIGN_OR_RAISE(config.credentials, ParseCredentials(settings.Catalogs()));
  if (config.credentials) {
    config.credentials->vended = true;
  } else {
    ARROW_ASSIGN_OR_RAISE(config.credentials, ParseCredentials(own));
  }
  config.identity = {.settings = own,
                     .profile = own.Find({"s3.profile-name", "client.profile-name", "AWS_PROFILE",
                                          "AWS_DEFAULT_PROFILE"}),
                     .role = ParseRole(settings)};

  const std::optional<Setting>& profile = config.identity.profile;
  const Sources sources{settings, AwsProfiles(settings), profile ? profile->value : "default"};
  if (profile && profile->value != "default" && !sources.profiles.Has(profile->value)) {
    return Status::Invalid(profile->key, " is '", profile->value,
                           "', but AWS's config and credentials files have no such profile");
  }
  ARROW_RETURN_NOT_OK(ParseAddresses(sources, config));
  config.http.ca_bundle = Sources{own, sources.profiles, sources.profile}
                              .Find({"s3.ca-bundle", "AWS_CA_BUNDLE"}, {"ca_bundle"})
                              .value_or(Setting{})
                              .value;
  return config;
}

std::string BucketUrl(const S3Config& config, std::string_view bucket, std::string_view region) {
  std::string url = config.endpoint.empty() ? AwsEndpoint("s3", region) : config.endpoint;
  // Alibaba's OSS has no path style at all.
  const bool hosted = url.ends_with(".amazonaws.com") || url.ends_with(".amazonaws.com.cn") ||
                      url.ends_with(".aliyuncs.com");
  if (config.path_style.value_or(!hosted || !FitsInHost(bucket))) {
    return fmt::format("{}/{}/", url, bucket);
  }
  return url.insert(url.find("://") + 3, fmt::format("{}.", bucket)) + "/";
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
