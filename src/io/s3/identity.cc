#include "io/s3/identity.h"

#include <algorithm>
#include <ctime>
#include <pugixml.hpp>
#include <utility>

#include "io/remote/service.h"
#include "io/s3/profile.h"
#include "io/sdk/sdk.h"
#include "runtime/module.h"

namespace calve::io {
namespace {

// Seconds. Keys in a file name no expiry, yet other programs rewrite that file.
constexpr double kLongestLifetime = 3600;
constexpr int kMostChainedProfiles = 8;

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

// One look for credentials, in the files as they are now. Blocks.
class Lookup {
 public:
  explicit Lookup(const AwsIdentity& config)
      : config_(config), settings_(config.settings), profiles_(settings_) {}

  Result<Credentials> Run() const {
    ARROW_ASSIGN_OR_RAISE(Credentials base, Base());
    return config_.role ? Assume(*config_.role, base) : base;
  }

 private:
  Result<Credentials> AskAwsSdk(AwsSdkSource source, const std::string& profile) const {
    ARROW_ASSIGN_OR_RAISE(const auto ask, CALVE_MODULE_FUNCTION("aws", calve_ask_aws_sdk));
    Credentials credentials;
    ask(source, profile, CaBundle(config_.http), &credentials);
    return credentials;
  }

  Result<Credentials> Base() const {
    if (config_.credentials) return *config_.credentials;
    const std::string& profile = config_.profile.value;
    if (config_.profile.key.ends_with("profile-name")) return OfProfile(profile, 0);

    const AwsRole web{settings_.Text({"AWS_ROLE_ARN"}), settings_.Text({"AWS_ROLE_SESSION_NAME"}),
                      settings_.Text({"AWS_WEB_IDENTITY_TOKEN_FILE"})};
    if (!web.arn.empty() && !web.token_file.empty()) return Assume(web, {});
    for (const char* key :
         {"role_arn", "aws_access_key_id", "credential_process", "sso_role_name"}) {
      if (profiles_.Find(profile, key)) return OfProfile(profile, 0);
    }
    return AskAwsSdk(AwsSdkSource::kDefaultChain, profile);
  }

  Result<Credentials> OfProfile(const std::string& name, int depth) const {
    const auto value = [&](const char* key) { return profiles_.Text(name, key); };
    // A profile that is another's source, or its own, gives its keys before its role.
    if (value("role_arn").empty() || (depth > 0 && !value("aws_access_key_id").empty())) {
      return OwnCredentials(name);
    }
    if (depth == kMostChainedProfiles) {
      return Status::Invalid("the source_profile of the AWS profile '", name, "' goes in a circle");
    }
    if (!value("mfa_serial").empty()) {
      return Status::NotImplemented("mfa_serial in the AWS profile '", name,
                                    "' is not supported; see `aws configure export-credentials`");
    }
    const AwsRole role{value("role_arn"), value("role_session_name"),
                       value("web_identity_token_file"), value("external_id"),
                       ParseNumber<int>(value("duration_seconds")).value_or(0)};
    if (!role.token_file.empty()) return Assume(role, {});
    const std::string source = value("source_profile");
    ARROW_ASSIGN_OR_RAISE(const Credentials base,
                          source.empty() ? OfNamedSource(name) : OfProfile(source, depth + 1));
    return Assume(role, base);
  }

  Result<Credentials> OfNamedSource(const std::string& name) const {
    const std::string source = profiles_.Text(name, "credential_source");
    if (source == "Environment") {
      ARROW_ASSIGN_OR_RAISE(const auto keys, KeysIn(settings_, "AWS_ACCESS_KEY_ID",
                                                    "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"));
      return keys.value_or(Credentials{.source = "the AWS_* variables"});
    }
    if (source == "Ec2InstanceMetadata") return AskAwsSdk(AwsSdkSource::kInstance, name);
    if (source == "EcsContainer") return AskAwsSdk(AwsSdkSource::kDefaultChain, name);
    return Status::Invalid("the AWS profile '", name,
                           "' has a role_arn, but no source_profile or known credential_source");
  }

  Result<Credentials> OwnCredentials(const std::string& name) const {
    const auto value = [&](const char* key) { return profiles_.Text(name, key); };
    Credentials found{value("aws_access_key_id"), value("aws_secret_access_key"),
                      value("aws_session_token")};
    const char* remedy = "give it keys, a role, a credential_process or SSO";
    if (found.access_key_id.empty() && !value("credential_process").empty()) {
      ARROW_ASSIGN_OR_RAISE(found, AskAwsSdk(AwsSdkSource::kProcess, name));
      remedy = "check its credential_process";
    } else if (found.access_key_id.empty() && !value("sso_role_name").empty()) {
      ARROW_ASSIGN_OR_RAISE(found, AskAwsSdk(AwsSdkSource::kSso, name));
      remedy = "run `aws sso login`";
    }
    found.source = "the AWS profile '" + name + "'";
    if (found.access_key_id.empty() || found.secret_access_key.empty()) {
      return Status::Invalid(found.source, " gives no credentials; ", remedy);
    }
    return found;
  }

  Result<Credentials> Assume(const AwsRole& role, const Credentials& base) const {
    const std::string source = "the role " + role.arn;
    std::string proof;
    if (!role.token_file.empty()) {
      // Not passed on as it is, where it would mean that the object is missing.
      const Status read = ReadSmallFile(role.token_file).Value(&proof);
      if (!read.ok()) return Status::IOError("cannot assume ", source, ": ", read.message());
    } else if (base.access_key_id.empty()) {
      return Status::Invalid("cannot assume ", source, ", as ", base.source, " gave no keys");
    }
    const std::string action = role.token_file.empty() ? "AssumeRole" : "AssumeRoleWithWebIdentity";
    Form form = {{"Action", action},
                 {"Version", "2011-06-15"},
                 {"RoleArn", role.arn},
                 {"RoleSessionName", role.session_name.empty() ? "calve" : role.session_name},
                 {"WebIdentityToken", proof}};
    form.emplace_back("ExternalId", role.external_id);
    if (role.duration > 0) form.emplace_back("DurationSeconds", std::to_string(role.duration));
    int count = 0;
    for (const auto& [key, value] : role.tags) {
      form.emplace_back(fmt::format("Tags.member.{}.Key", ++count), key);
      form.emplace_back(fmt::format("Tags.member.{}.Value", count), value);
    }
    ARROW_ASSIGN_OR_RAISE(
        const auto given_endpoint,
        config_.Find(settings_, {"sts.endpoint", "AWS_ENDPOINT_URL_STS", "AWS_ENDPOINT_URL"},
                     "endpoint_url", "sts"));
    ARROW_ASSIGN_OR_RAISE(std::string endpoint, ParseEndpoint(given_endpoint));
    if (endpoint.empty()) endpoint = AwsEndpoint("sts", config_.sts_region);
    HttpRequest request{.method = "POST",
                        .url = endpoint + "/",
                        .headers = {{"Content-Type", "application/x-www-form-urlencoded"}},
                        .body = EncodeQuery(form)};
    SignForAws(request, "sts", config_.sts_region, base);

    const HttpResponse response = Service(config_.Brief()).Send(request);
    pugi::xml_document document;
    const bool parsed = document.load_buffer(response.body.data(), response.body.size());
    const pugi::xml_node reply = document.document_element();
    const pugi::xml_node given = reply.child((action + "Result").c_str()).child("Credentials");
    if (!response.successful() || !parsed || !given.child("AccessKeyId")) {
      const pugi::xml_node error = reply.child("Error");
      return Status::IOError(
          "cannot assume ", source, " at ", endpoint, " (sts.endpoint): ",
          Quotable(fmt::format("{}{} {}", response.error, error.child_value("Code"),
                               error.child_value("Message")),
                   {base.secret_access_key, base.token, proof}));
    }
    std::tm expiry{};
    strptime(given.child_value("Expiration"), "%Y-%m-%dT%H:%M:%S", &expiry);
    return Credentials{given.child_value("AccessKeyId"), given.child_value("SecretAccessKey"),
                       given.child_value("SessionToken"), source,
                       std::difftime(timegm(&expiry), std::time(nullptr))};
  }

  const AwsIdentity& config_;
  const Settings& settings_;
  const AwsProfiles profiles_;
};

}  // namespace

Result<std::optional<Setting>> AwsIdentity::Find(const Settings& among, const Settings::Keys& keys,
                                                 const std::string& key,
                                                 const std::string& service) const {
  if (auto found = among.Find(keys)) return found;
  const AwsProfiles profiles(settings);
  if (auto found = profiles.Find(profile.value, service + "." + key)) return found;
  return profiles.Find(profile.value, key);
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
  identity.profile = own.Find({prefix + ".profile-name", "client.profile-name", "AWS_PROFILE",
                               "AWS_DEFAULT_PROFILE"})
                         .value_or(identity.profile);
  if (identity.profile.value != "default" && !AwsProfiles(own).Has(identity.profile.value)) {
    return Status::Invalid(identity.profile.key, " is '", identity.profile.value,
                           "', but AWS's config and credentials files have no such profile");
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
  identity.sts_region = identity.region;
  ARROW_RETURN_NOT_OK(
      ParseRegion(settings.Find({"client.assume-role.region"}), identity.sts_region));
  ARROW_ASSIGN_OR_RAISE(found,
                        identity.Find(own, {identity.ca_setting, "AWS_CA_BUNDLE"}, "ca_bundle"));
  if (found) identity.http.ca_bundle = found->value;
  return identity;
}

std::shared_ptr<CredentialProvider> AwsCredentials(const runtime::Resources& resources,
                                                   const AwsIdentity& identity) {
  if (identity.credentials && !identity.role) return FixedCredentials(*identity.credentials);
  return RenewedCredentials(resources, [identity]() -> Result<Credentials> {
    ARROW_ASSIGN_OR_RAISE(Credentials credentials, Lookup(identity).Run());
    // Where they seem expired already, our clock may be wrong: the store is left to judge.
    if (credentials.lifetime <= 0) credentials.lifetime = kLongestLifetime;
    credentials.lifetime = std::min(credentials.lifetime, kLongestLifetime);
    return credentials;
  });
}

std::string AwsEndpoint(std::string_view service, std::string_view region) {
  return fmt::format("https://{}.{}.amazonaws.com{}", service, region,
                     region.starts_with("cn-") ? ".cn" : "");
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
