#include "io/s3/config.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <utility>

namespace calve::io {
namespace {

// Not every host under amazonaws.com is: AWS's customers run many.
bool IsOfAws(const std::string& endpoint) {
  constexpr std::string_view kStart = "https://s3.";
  if (!endpoint.starts_with(kStart)) return endpoint.empty();
  const std::string rest = endpoint.substr(kStart.size());
  const std::string region = rest.substr(0, rest.find('.'));
  return rest == "amazonaws.com" || (IsPlainName(region) && endpoint == AwsEndpoint("s3", region));
}

Result<std::string> S3EndpointIn(const Settings& settings, const AwsIdentity& identity) {
  const Settings::Keys keys = {"s3.endpoint", "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"};
  ARROW_ASSIGN_OR_RAISE(const auto found, identity.Find(settings, keys, "endpoint_url", "s3"));
  return ParseEndpoint(found);
}

bool FitsInHost(std::string_view bucket) {
  // A dot would fall outside the wildcard of AWS's certificate.
  return std::ranges::all_of(
      bucket, [](unsigned char c) { return std::islower(c) || std::isdigit(c) || c == '-'; });
}

}  // namespace

Result<S3Config> ParseS3Config(const Settings& settings) {
  ARROW_ASSIGN_OR_RAISE(AwsIdentity identity, ParseAwsIdentity(settings, "s3"));
  S3Config config{std::move(identity)};
  ARROW_ASSIGN_OR_RAISE(config.endpoint, S3EndpointIn(settings, config));
  config.unvouched = !IsOfAws(config.endpoint) &&
                     config.endpoint != S3EndpointIn(settings.Own(), config).ValueOr("");

  ARROW_ASSIGN_OR_RAISE(config.path_style, settings.Flag({"s3.path-style-access"}));
  ARROW_ASSIGN_OR_RAISE(const auto virtual_host, settings.Flag({"s3.force-virtual-addressing"}));
  if (!config.path_style && virtual_host.value_or(false)) config.path_style = false;
  if (config.path_style) return config;
  ARROW_ASSIGN_OR_RAISE(const auto style, config.Find(settings, {}, "addressing_style", "s3"));
  if (style && style->value != "auto") config.path_style = style->value == "path";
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

}  // namespace calve::io
