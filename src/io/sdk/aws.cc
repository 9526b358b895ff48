#include <aws/core/Aws.h>
#include <aws/core/auth/AWSCredentialsProviderChain.h>
#include <aws/core/auth/SSOCredentialsProvider.h>
#include <aws/core/client/DefaultRetryStrategy.h>
#include <aws/core/config/AWSProfileConfigLoader.h>
#include <aws/core/internal/AWSHttpResourceClient.h>
#include <aws/sts/STSClient.h>
#include <aws/sts/model/AssumeRoleRequest.h>
#include <aws/sts/model/AssumeRoleWithWebIdentityRequest.h>
#include <fmt/format.h>

#include <cstdlib>
#include <mutex>
#include <new>
#include <utility>

#include "io/sdk/aws_lifetime.h"
#include "io/sdk/aws_login.h"
#include "io/sdk/sdk.h"

namespace calve::io {
namespace {

using Aws::Auth::AWSCredentials;

constexpr int kMostChainedProfiles = 8;

// The SDK is a global of the process, so these are too. The mutex is held while it is in use.
std::mutex sdk_mutex;
bool sdk_started = false;

Aws::SDKOptions SdkOptions() {
  Aws::SDKOptions options;
  // calve's own requests use both, and may outlast the SDK.
  options.httpOptions.initAndCleanupCurl = false;
  options.cryptoOptions.initAndCleanupOpenSSL = false;
  return options;
}

void StopSdk() {
  const std::scoped_lock lock(sdk_mutex, aws_lifetime_mutex);
  Aws::ShutdownAPI(SdkOptions());
}

// `use` may keep no object of the SDK's, lest one outlive it.
template <typename Use>
void WithSdk(const Use& use) {
  const std::lock_guard lock(sdk_mutex);
  const bool is_first = !std::exchange(sdk_started, true);
  if (is_first) {
    const std::lock_guard starting(aws_lifetime_mutex);
    Aws::InitAPI(SdkOptions());
  }
  use();
  // The SDK cannot start twice, so it runs until the process ends. Registered after its first use,
  // this runs before the statics that it needs are destroyed.
  if (is_first && std::atexit(StopSdk) != 0) throw std::bad_alloc();
}

// The two files as they are now. This needs no running SDK.
class Profiles {
 public:
  explicit Profiles(const AwsIdentity& identity)
      : files_{{identity.credentials_file, false}, {identity.config_file, true}} {
    for (auto& file : files_) file.Load();
  }

  bool Has(const std::string& name) const {
    return name == "default" || files_[0].GetProfiles().contains(name) ||
           files_[1].GetProfiles().contains(name);
  }

  std::string Get(const std::string& name, const std::string& key,
                  const std::string& service = "") const {
    for (const auto& file : files_) {
      const auto profile = file.GetProfiles().find(name);
      if (profile == file.GetProfiles().end()) continue;
      for (const auto& [id, url] : profile->second.GetServices().GetEndpoints()) {
        if (key == "endpoint_url" && AsciiLower(id) == service) return url;
      }
      if (std::string value = profile->second.GetValue(key); !value.empty()) return value;
    }
    return "";
  }

 private:
  Aws::Config::AWSConfigFileProfileConfigLoader files_[2];
};

Credentials FromSdk(const AWSCredentials& given, std::string source) {
  const auto left = given.GetExpiration().Millis() - Aws::Utils::DateTime::CurrentTimeMillis();
  return {given.GetAWSAccessKeyId(), given.GetAWSSecretKey(), given.GetSessionToken(),
          std::move(source), static_cast<double>(left) / 1000};
}

// What the service said, without what the SDK and libcurl say around it or in its place.
std::string CauseOf(const Aws::STS::STSError& error) {
  const int status = static_cast<int>(error.GetResponseCode());
  if (error.GetErrorType() == Aws::STS::STSErrors::NETWORK_CONNECTION) {
    return "no reply came; check the network, any proxy, that address, and the certificates to "
           "trust (AWS_CA_BUNDLE)";
  }
  if (status <= 0) return "the reply has no credentials";
  const std::string& name = error.GetExceptionName();
  const std::string& words = error.GetMessage();
  const std::string preface = "Unable to parse ExceptionName: " + name + " Message: ";
  return fmt::format("HTTP {}", status) +
         (name.empty()
              ? ""
              : " " + name + ": " + words.substr(words.starts_with(preface) ? preface.size() : 0));
}

// As in botocore, an identity provider that STS could not reach is worth another try.
class StsRetries final : public Aws::Client::DefaultRetryStrategy {
 public:
  using DefaultRetryStrategy::DefaultRetryStrategy;

  bool ShouldRetry(const Aws::Client::AWSError<Aws::Client::CoreErrors>& error,
                   long retries) const override {
    return DefaultRetryStrategy::ShouldRetry(error, retries) ||
           (error.GetExceptionName() == "IDPCommunicationError" && retries < m_maxRetries);
  }
};

// Chooses among the SDK's sources. Its default chain assumes no profile's role, and passes from a
// broken profile on to the machine's identity. Its providers of roles take no credential_source or
// SSO, or else no endpoint of one's own.
class Lookup {
 public:
  explicit Lookup(const AwsIdentity& identity) : identity_(identity), profiles_(identity) {}

  Result<Credentials> Run() const {
    ARROW_ASSIGN_OR_RAISE(Credentials base, Base());
    return identity_.role ? Assume(*identity_.role, base) : base;
  }

 private:
  Result<Credentials> Base() const {
    if (identity_.credentials) return *identity_.credentials;
    const std::string& profile = identity_.profile.value;
    if (!profiles_.Has(profile)) return identity_.MissingProfile();
    if (identity_.profile.key.ends_with("profile-name")) return OfProfile(profile, 0);

    const Settings& settings = identity_.settings;
    const AwsRole web{settings.Text({"AWS_ROLE_ARN"}), settings.Text({"AWS_ROLE_SESSION_NAME"}),
                      settings.Text({"AWS_WEB_IDENTITY_TOKEN_FILE"})};
    // As in botocore, it comes after a role that the profile assumes with other credentials.
    const bool chained = !profiles_.Get(profile, "role_arn").empty() &&
                         profiles_.Get(profile, "web_identity_token_file").empty();
    if (!chained && !web.arn.empty() && !web.token_file.empty()) return Assume(web, {});
    for (const char* key : {"role_arn", "aws_access_key_id", "credential_process", "sso_role_name",
                            "login_session"}) {
      if (!profiles_.Get(profile, key).empty()) return OfProfile(profile, 0);
    }
    return OfChain();
  }

  static Credentials OfChain() {
    return FromSdk(Aws::Auth::DefaultAWSCredentialsProviderChain().GetAWSCredentials(),
                   "the AWS credential chain");
  }

  Result<Credentials> OfProfile(const std::string& name, int depth) const {
    const auto value = [&](const char* key) { return profiles_.Get(name, key); };
    const std::string source = "the AWS profile '" + name + "'";
    // A profile that is another's source, or its own, gives its keys before its role.
    if (value("role_arn").empty() || (depth > 0 && !value("aws_access_key_id").empty())) {
      const AWSCredentials keys = KeysOf(name);
      if (!keys.GetAWSSecretKey().empty()) return FromSdk(keys, source);
      return Status::Invalid(source, " gives no credentials; check its keys or its ",
                             "credential_process, or run `aws login` or `aws sso login`");
    }
    if (depth == kMostChainedProfiles)
      return Status::Invalid("the source_profile of ", source, " goes in a circle");
    if (!value("mfa_serial").empty()) {
      return Status::NotImplemented("mfa_serial in ", source,
                                    " is not supported; see `aws configure export-credentials`");
    }
    const AwsRole role{value("role_arn"), value("role_session_name"),
                       value("web_identity_token_file"), value("external_id"),
                       ParseNumber<int>(value("duration_seconds")).value_or(0)};
    if (!role.token_file.empty()) return Assume(role, {});
    if (const std::string next = value("source_profile"); !next.empty()) {
      ARROW_ASSIGN_OR_RAISE(const Credentials base, OfProfile(next, depth + 1));
      return Assume(role, base);
    }
    const std::string named = value("credential_source");
    if (named == "Environment") {
      return Assume(
          role, FromSdk(Aws::Auth::EnvironmentAWSCredentialsProvider().GetAWSCredentials(), named));
    }
    if (named == "Ec2InstanceMetadata") {
      return Assume(
          role,
          FromSdk(Aws::Auth::InstanceProfileCredentialsProvider().GetAWSCredentials(), named));
    }
    if (named == "EcsContainer") return Assume(role, OfChain());
    return Status::Invalid(source,
                           " has a role_arn, but no source_profile or known credential_source");
  }

  AWSCredentials KeysOf(const std::string& name) const {
    const auto value = [&](const char* key) { return profiles_.Get(name, key); };
    if (!value("aws_access_key_id").empty()) {
      return {value("aws_access_key_id"), value("aws_secret_access_key"),
              value("aws_session_token")};
    }
    if (!value("credential_process").empty())
      return Aws::Auth::GetCredentialsFromProcess(value("credential_process"));
    if (!value("login_session").empty())
      return KeysOfLogin(identity_, name, value("login_session"));
    if (value("sso_role_name").empty()) return {};
    Aws::Config::ReloadCachedConfigFile();
    const auto config = std::make_shared<Aws::Client::ClientConfiguration>(ClientConfig());
    return Aws::Auth::SSOCredentialsProvider(name, config).GetAWSCredentials();
  }

  Aws::Client::ClientConfiguration ClientConfig() const {
    const HttpOptions& http = identity_.http;
    Aws::Client::ClientConfiguration config(
        Aws::Client::ClientConfigurationInitValues{.shouldDisableIMDS = true});
    config.caFile = CaBundle(http);
    config.connectTimeoutMs = static_cast<long>(http.connect_timeout * 1000);
    config.requestTimeoutMs = static_cast<long>(http.stall_timeout * 1000);
    config.followRedirects = Aws::Client::FollowRedirectsPolicy::NEVER;
    config.retryStrategy = std::make_shared<StsRetries>(identity_.Brief().retry.retries);
    config.allowSystemProxy = !http.proxy;
    // libcurl finds the user and the port in what the SDK takes for a host.
    const std::string proxy = http.proxy.value_or("");
    const size_t mark = proxy.find("://");
    config.proxyHost = mark == std::string::npos ? proxy : proxy.substr(mark + 3);
    config.proxyScheme =
        proxy.starts_with("https:") ? Aws::Http::Scheme::HTTPS : Aws::Http::Scheme::HTTP;
    return config;
  }

  Result<Credentials> Assume(const AwsRole& role, const Credentials& base) const {
    const std::string source = "the role " + role.arn;
    std::string proof;
    if (!role.token_file.empty()) {
      // Not passed on as it is, where it would mean that the object is missing.
      const Status read = ReadSmallFile(role.token_file).Value(&proof);
      if (!read.ok()) return Status::IOError("cannot assume ", source, ": ", read.message());
    } else if (base.anonymous()) {
      return Status::Invalid("cannot assume ", source, ", as ", base.source, " gave no keys");
    }
    const Settings::Keys keys = {"sts.endpoint", "AWS_ENDPOINT_URL_STS", "AWS_ENDPOINT_URL"};
    ARROW_ASSIGN_OR_RAISE(const auto endpoint,
                          identity_.Find(identity_.settings, keys, "endpoint_url", "sts"));
    Aws::Client::ClientConfiguration config = ClientConfig();
    config.region = identity_.sts_region;
    ARROW_ASSIGN_OR_RAISE(config.endpointOverride, ParseEndpoint(endpoint));
    config.useFIPS = !endpoint && identity_.fips;
    config.useDualStack = !endpoint && identity_.dual_stack;
    const Aws::STS::STSClient sts({base.access_key_id, base.secret_access_key, base.token}, config);

    const auto with_role = [&](auto request) {
      request.WithRoleArn(role.arn).SetRoleSessionName(
          role.session_name.empty() ? "calve" : role.session_name);
      if (role.duration > 0) request.SetDurationSeconds(role.duration);
      return request;
    };
    const auto take = [&](const auto& outcome) -> Result<Credentials> {
      if (!outcome.IsSuccess() || outcome.GetResult().GetCredentials().GetAccessKeyId().empty()) {
        return Status::IOError(
            "cannot assume ", source, " at ", endpoint ? config.endpointOverride : "AWS",
            " (sts.endpoint): ",
            Quotable(CauseOf(outcome.GetError()), {base.secret_access_key, base.token, proof}));
      }
      const auto& given = outcome.GetResult().GetCredentials();
      return FromSdk({given.GetAccessKeyId(), given.GetSecretAccessKey(), given.GetSessionToken(),
                      given.GetExpiration()},
                     source);
    };
    if (!role.token_file.empty()) {
      auto request = with_role(Aws::STS::Model::AssumeRoleWithWebIdentityRequest());
      return take(sts.AssumeRoleWithWebIdentity(request.WithWebIdentityToken(proof)));
    }
    auto request = with_role(Aws::STS::Model::AssumeRoleRequest());
    if (!role.external_id.empty()) request.SetExternalId(role.external_id);
    for (const auto& [key, value] : role.tags)
      request.AddTags(Aws::STS::Model::Tag().WithKey(key).WithValue(value));
    return take(sts.AssumeRole(request));
  }

  const AwsIdentity& identity_;
  const Profiles profiles_;
};

}  // namespace
}  // namespace calve::io

void calve_read_aws_profile(const calve::io::AwsIdentity& identity, const std::string& key,
                            const std::string& service, calve::Result<std::string>* value) {
  const calve::io::Profiles profiles(identity);
  *value = profiles.Get(identity.profile.value, key, service);
  if (!profiles.Has(identity.profile.value)) *value = identity.MissingProfile();
}

void calve_ask_aws_sdk(const calve::io::AwsIdentity& identity,
                       calve::Result<calve::io::Credentials>* found) {
  calve::io::WithSdk([&] { *found = calve::io::Lookup(identity).Run(); });
}

void calve_ask_machine_region(std::string* region) {
  // Asked once: a container often cannot reach the service, and each table would wait for it.
  static const std::string kRegion = [] {
    std::string found;
    calve::io::WithSdk([&] {
      if (const auto client = Aws::Internal::GetEC2MetadataClient())
        found = client->GetCurrentRegion();
    });
    return found;
  }();
  *region = kRegion;
}
