#include "io/s3/config.h"

#include <arrow/util/string.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <initializer_list>
#include <utility>

namespace calve::io {
namespace {

using Keys = std::initializer_list<std::string_view>;

struct Setting {
  std::string_view key;
  std::string value;
};

// Properties and variables under one roof: the names of variables start with AWS_.
class Settings {
 public:
  Settings(const Properties& properties, const Properties& variables)
      : properties_(properties), variables_(variables) {}

  // The first of `keys` that is set and not empty.
  std::optional<Setting> Find(Keys keys) const {
    for (const std::string_view key : keys) {
      const Properties& place = key.starts_with("AWS_") ? variables_ : properties_;
      const auto found = place.find(key);
      if (found != place.end() && !found->second.empty()) return Setting{key, found->second};
    }
    return std::nullopt;
  }

  std::string Text(Keys keys) const { return Find(keys).value_or(Setting{}).value; }

  Result<std::optional<bool>> Flag(std::string_view key) const {
    const std::string value = arrow::internal::AsciiToLower(Text({key}));
    if (value.empty()) return std::nullopt;
    if (value == "true" || value == "1") return true;
    if (value == "false" || value == "0") return false;
    return Status::Invalid(key, " is '", value, "', but must be true or false");
  }

  // Leaves `number` alone where no key is set. A key that ends in -ms is turned into seconds.
  template <typename Number>
  Status Read(Keys keys, bool zero_allowed, Number& number) const {
    constexpr int kLargest = 1'000'000'000;
    const std::optional<Setting> setting = Find(keys);
    if (!setting) return Status::OK();
    const std::string& text = setting->value;
    const char* const last = text.data() + text.size();
    const auto [end, error] = std::from_chars(text.data(), last, number);
    const bool in_range = (number > 0 || (zero_allowed && number == 0)) && number <= kLargest;
    if (error != std::errc() || end != last || !in_range) {
      return Status::Invalid(setting->key, " is '", text, "', but must be a ",
                             std::is_integral_v<Number> ? "whole " : "", "number ",
                             zero_allowed ? "from" : "above", " 0, up to ", kLargest);
    }
    if (setting->key.ends_with("-ms")) number /= 1000;
    return Status::OK();
  }

 private:
  const Properties& properties_;
  const Properties& variables_;
};

// To ignore one of these would be to read under another identity than the one asked for.
Status RefuseUnsupported(const Settings& settings) {
  if (const auto role = settings.Find({"s3.role-arn", "client.role-arn", "client.assume-role.arn",
                                       "s3.profile-name", "client.profile-name"})) {
    return Status::NotImplemented(role->key,
                                  " is not supported; choose a profile, which may "
                                  "assume a role, with AWS_PROFILE");
  }
  ARROW_ASSIGN_OR_RAISE(const auto remote, settings.Flag("s3.remote-signing-enabled"));
  if (remote.value_or(false) || settings.Find({"s3.signer"})) {
    return Status::NotImplemented(
        "remote signing (s3.signer, s3.remote-signing-enabled) is not "
        "supported; give keys instead");
  }
  return Status::OK();
}

Result<std::string> ParseEndpoint(const Settings& settings) {
  const auto setting = settings.Find({"s3.endpoint", "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
  if (!setting) return "";
  std::string endpoint = setting->value;
  if (endpoint.find("://") == std::string::npos) endpoint.insert(0, "https://");
  endpoint.erase(endpoint.find_last_not_of('/') + 1);
  // The value is not quoted, as it may hold a password.
  if (!(endpoint.starts_with("http://") || endpoint.starts_with("https://")) ||
      endpoint.find_first_of("@?# \t\r\n") != std::string::npos) {
    return Status::Invalid(setting->key,
                           " must be like https://HOST or http://HOST:PORT, with no "
                           "user or query");
  }
  return endpoint;
}

Result<std::optional<Credentials>> ParseCredentials(const Settings& settings) {
  ARROW_ASSIGN_OR_RAISE(const auto anonymous, settings.Flag("s3.anonymous"));
  if (anonymous.value_or(false)) return Credentials{.source = "s3.anonymous"};

  struct Family {
    std::string_view id, secret, token;
  };
  // A key, its secret and its token belong together, so the families are never mixed.
  for (const auto& [id, secret, token] :
       {Family{"s3.access-key-id", "s3.secret-access-key", "s3.session-token"},
        Family{"client.access-key-id", "client.secret-access-key", "client.session-token"},
        Family{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"}}) {
    Credentials credentials{settings.Text({id}), settings.Text({secret}), settings.Text({token}),
                            fmt::format("{} and {}", id, secret)};
    if (credentials.access_key_id.empty() != credentials.secret_access_key.empty()) {
      return Status::Invalid("only one of ", credentials.source, " is set; set both or neither");
    }
    if (credentials.access_key_id.empty()) continue;
    for (const std::string_view key : {id, secret, token}) {
      if (settings.Text({key}).find_first_of("\r\n") != std::string::npos) {
        return Status::Invalid(key, " has a line break in it");
      }
    }
    return credentials;
  }
  return std::nullopt;
}

Status ParseLimits(const Settings& settings, S3Config& config) {
  ARROW_RETURN_NOT_OK(settings.Read({"s3.max-connections", "http-client.apache.max-connections"},
                                    false, config.http.max_connections));
  ARROW_RETURN_NOT_OK(
      settings.Read({"s3.connect-timeout", "http-client.apache.connection-timeout-ms"}, false,
                    config.http.connect_timeout));
  ARROW_RETURN_NOT_OK(settings.Read({"s3.request-timeout", "http-client.apache.socket-timeout-ms"},
                                    false, config.http.stall_timeout));
  ARROW_RETURN_NOT_OK(settings.Read({"s3.retry.num-retries"}, true, config.retry.retries));
  ARROW_RETURN_NOT_OK(settings.Read({"s3.retry.min-wait-ms"}, true, config.retry.first_wait));
  ARROW_RETURN_NOT_OK(settings.Read({"s3.retry.max-wait-ms"}, true, config.retry.longest_wait));
  return Status::OK();
}

bool FitsInHost(std::string_view bucket) {
  // A dot would fall outside the wildcard of AWS's certificate.
  return std::ranges::all_of(
      bucket, [](unsigned char c) { return std::islower(c) || std::isdigit(c) || c == '-'; });
}

}  // namespace

Properties AwsVariables() {
  Properties variables;
  for (char** entry = environ; entry && *entry; ++entry) {
    const std::string_view text = *entry;
    const size_t equals = text.find('=');
    if (text.starts_with("AWS_") && equals != std::string_view::npos) {
      variables.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return variables;
}

Result<S3Config> ParseS3Config(const Properties& properties, const Properties& variables) {
  const Settings settings(properties, variables);
  ARROW_RETURN_NOT_OK(RefuseUnsupported(settings));
  S3Config config;
  ARROW_ASSIGN_OR_RAISE(config.endpoint, ParseEndpoint(settings));
  ARROW_ASSIGN_OR_RAISE(config.credentials, ParseCredentials(settings));
  ARROW_RETURN_NOT_OK(ParseLimits(settings, config));

  if (auto region =
          settings.Find({"s3.region", "client.region", "AWS_REGION", "AWS_DEFAULT_REGION"})) {
    if (!IsPlainName(region->value)) {
      return Status::Invalid(region->key, " is '", region->value, "', which is no region's name");
    }
    config.region = std::move(region->value);
  }
  ARROW_ASSIGN_OR_RAISE(config.path_style, settings.Flag("s3.path-style-access"));
  ARROW_ASSIGN_OR_RAISE(const auto virtual_host, settings.Flag("s3.force-virtual-addressing"));
  if (!config.path_style && virtual_host.value_or(false)) config.path_style = false;

  config.http.ca_bundle = settings.Text({"s3.ca-bundle", "AWS_CA_BUNDLE"});
  for (const char* key : {"http-client.proxy-endpoint", "s3.proxy-uri"}) {
    if (properties.contains(key)) config.http.proxy = properties.at(key);
  }
  return config;
}

bool IsPlainName(std::string_view text) {
  return !text.empty() && std::isalnum(static_cast<unsigned char>(text[0])) &&
         std::ranges::all_of(text, [](unsigned char c) {
           return std::isalnum(c) || c == '-' || c == '_' || c == '.';
         });
}

std::string BucketUrl(const S3Config& config, std::string_view bucket, std::string_view region) {
  std::string url = config.endpoint;
  if (url.empty()) {
    url = fmt::format("https://s3.{}.amazonaws.com{}", region,
                      region.starts_with("cn-") ? ".cn" : "");
  }
  // Alibaba's OSS has no path style at all.
  const bool hosted = url.ends_with(".amazonaws.com") || url.ends_with(".amazonaws.com.cn") ||
                      url.ends_with(".aliyuncs.com");
  if (config.path_style.value_or(!hosted || !FitsInHost(bucket))) {
    return fmt::format("{}/{}/", url, bucket);
  }
  return url.insert(url.find("://") + 3, fmt::format("{}.", bucket)) + "/";
}

}  // namespace calve::io
