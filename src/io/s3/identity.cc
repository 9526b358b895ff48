#include "io/s3/identity.h"

#include <algorithm>
#include <pugixml.hpp>
#include <utility>

#include "io/s3/profile.h"
#include "io/sdk/sdk.h"
#include "runtime/module.h"

namespace calve::io {
namespace {

// Seconds. Keys in a file name no expiry, yet other programs rewrite that file.
constexpr double kLongestLifetime = 3600;
constexpr int kMostChainedProfiles = 8;

// One look for credentials, in the files as they are now. Blocks.
class Lookup {
 public:
  explicit Lookup(const S3Config& config)
      : config_(config), settings_(config.identity.settings), profiles_(settings_) {}

  Result<Credentials> Run() const {
    ARROW_ASSIGN_OR_RAISE(Credentials base, Base());
    return config_.identity.role ? Assume(*config_.identity.role, base) : base;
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
    const std::optional<Setting>& named = config_.identity.profile;
    if (named && !named->key.starts_with("AWS_")) return OfProfile(named->value, 0);

    const AwsRole web{settings_.Text({"AWS_ROLE_ARN"}), settings_.Text({"AWS_ROLE_SESSION_NAME"}),
                      settings_.Text({"AWS_WEB_IDENTITY_TOKEN_FILE"})};
    if (!web.arn.empty() && !web.token_file.empty()) return Assume(web, {});
    const std::string profile = named ? named->value : "default";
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
    const AwsRole role{
        value("role_arn"),
        value("role_session_name"),
        value("web_identity_token_file"),
        {{"ExternalId", value("external_id")}, {"DurationSeconds", value("duration_seconds")}}};
    if (!role.token_file.empty()) return Assume(role, {});
    const std::string source = value("source_profile");
    ARROW_ASSIGN_OR_RAISE(const Credentials base,
                          source.empty() ? OfNamedSource(name) : OfProfile(source, depth + 1));
    return Assume(role, base);
  }

  Result<Credentials> OfNamedSource(const std::string& name) const {
    const std::string source = profiles_.Text(name, "credential_source");
    if (source == "Environment") {
      ARROW_ASSIGN_OR_RAISE(const auto keys, KeysInVariables(settings_));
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
    form.insert(form.end(), role.fields.begin(), role.fields.end());
    const AwsIdentity& identity = config_.identity;
    HttpRequest request = PostForm(identity.sts_endpoint + "/", form);
    SignForAws(request, "sts", identity.sts_region, base);

    const HttpResponse response = AskService(config_, request);
    pugi::xml_document document;
    const bool parsed = document.load_buffer(response.body.data(), response.body.size());
    const pugi::xml_node reply = document.document_element();
    const pugi::xml_node given = reply.child((action + "Result").c_str()).child("Credentials");
    if (!response.successful() || !parsed || !given.child("AccessKeyId")) {
      const pugi::xml_node error = reply.child("Error");
      return Status::IOError(
          "cannot assume ", source, " at ", identity.sts_endpoint, " (sts.endpoint): ",
          DescribeFailure(response, error.child_value("Code"), error.child_value("Message"),
                          {base.secret_access_key, base.token, proof}));
    }
    return Credentials{given.child_value("AccessKeyId"), given.child_value("SecretAccessKey"),
                       given.child_value("SessionToken"), source,
                       SecondsUntil(given.child_value("Expiration"))};
  }

  const S3Config& config_;
  const Settings& settings_;
  const AwsProfiles profiles_;
};

}  // namespace

std::shared_ptr<CredentialProvider> AwsCredentials(const runtime::Resources& resources,
                                                   const S3Config& config) {
  if (config.credentials && !config.identity.role) return FixedCredentials(*config.credentials);
  return RenewedCredentials(resources, [config]() -> Result<Credentials> {
    ARROW_ASSIGN_OR_RAISE(Credentials credentials, Lookup(config).Run());
    // Where they seem expired already, our clock may be wrong: the store is left to judge.
    if (credentials.lifetime <= 0) credentials.lifetime = kLongestLifetime;
    credentials.lifetime = std::min(credentials.lifetime, kLongestLifetime);
    return credentials;
  });
}

}  // namespace calve::io
