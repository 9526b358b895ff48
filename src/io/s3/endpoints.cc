#include "io/s3/endpoints.h"

#include <absl/strings/ascii.h>
#include <arrow/util/string.h>
#include <fmt/format.h>

#include <algorithm>

#include "io/sdk/sdk.h"
#include "runtime/module.h"

namespace calve::io {

std::optional<AwsHost> ParseAwsHost(std::string_view url) {
  constexpr std::string_view kScheme = "https://";
  if (!url.starts_with(kScheme)) return std::nullopt;
  url.remove_prefix(kScheme.size());
  const std::string lower = AsciiLower(url.substr(0, url.find_first_of("/:")));
  const std::string_view host = lower;
  for (const std::string_view suffix :
       {".vpce.amazonaws.com", ".vpce.amazonaws.com.cn", ".amazonaws.com", ".amazonaws.com.cn",
        ".amazonaws.eu", ".api.aws", ".api.amazonwebservices.com.cn",
        ".api.amazonwebservices.eu"}) {
    if (!host.ends_with(suffix)) continue;
    const auto labels =
        arrow::internal::SplitString(host.substr(0, host.size() - suffix.size()), '.');
    if (labels.size() != (suffix.starts_with(".vpce") ? 3 : 2)) return std::nullopt;
    std::string_view service = labels[labels.size() - 2];
    if (service.ends_with("-fips")) service = service.substr(0, service.rfind('-'));
    return AwsHost{std::string(service), std::string(labels.back())};
  }
  return std::nullopt;
}

std::optional<AwsHost> AwsCatalogAt(std::string_view url) {
  std::optional<AwsHost> host = ParseAwsHost(url);
  if (host && host->service != "glue" && host->service != "s3tables") host.reset();
  return host;
}

Result<std::optional<Setting>> CatalogRegion(const Settings& settings) {
  if (auto named = settings.Find({"glue.region", "rest.signing-region"})) return named;
  for (const char* key : {"uri", "glue.endpoint"}) {
    if (const std::optional<AwsHost> host = AwsCatalogAt(settings.Text({key}))) {
      return Setting{fmt::format("the region in {}", key), host->region};
    }
  }
  if (!settings.Own().Find({"glue.profile-name"})) return std::nullopt;
  ARROW_ASSIGN_OR_RAISE(const AwsIdentity glue, ParseAwsIdentity(settings, "glue"));
  if (!glue.has_region) return std::nullopt;
  return Setting{"the region of glue.profile-name", glue.region};
}

std::optional<std::string> PlainAwsEndpoint(const AwsIdentity& identity, std::string_view service,
                                            std::string_view region) {
  // The isolated and sovereign clouds have longer names: us-iso-east-1, eusc-de-east-1.
  const bool is_usual = region.starts_with("us-gov-") ||
                        region.find('-') == std::string_view::npos ||
                        (region.find('-') == 2 && std::ranges::count(region, '-') == 2);
  if (!is_usual || identity.fips || identity.dual_stack) return std::nullopt;
  return fmt::format("https://{}.{}.amazonaws.com{}", service, region,
                     region.starts_with("cn-") ? ".cn" : "");
}

Result<std::string> GivenAwsEndpoint(const Settings& settings, const AwsIdentity& identity,
                                     const std::string& service) {
  const Settings::Keys keys = {service + ".endpoint",
                               "AWS_ENDPOINT_URL_" + absl::AsciiStrToUpper(service),
                               "AWS_ENDPOINT_URL"};
  ARROW_ASSIGN_OR_RAISE(const auto found, identity.Find(settings, keys, "endpoint_url", service));
  return ParseEndpoint(found);
}

Result<std::string> FindAwsEndpoint(const Settings& settings, const AwsIdentity& identity,
                                    const std::string& service) {
  ARROW_ASSIGN_OR_RAISE(std::string given, GivenAwsEndpoint(settings, identity, service));
  if (!given.empty()) return given;
  if (auto plain = PlainAwsEndpoint(identity, service, identity.region)) return *plain;
  ARROW_ASSIGN_OR_RAISE(const auto ask, CALVE_MODULE_FUNCTION("aws", calve_find_aws_endpoint));
  Result<std::string> url;
  ask(identity, service, &url);
  return url;
}

Status AdoptMachineRegion(AwsIdentity& identity) {
  const Settings& settings = identity.settings;
  if (identity.has_region || identity.credentials ||
      AsciiLower(settings.Text({"AWS_EC2_METADATA_DISABLED"})) == "true") {
    return Status::OK();
  }
  // Anywhere else, asking would only cost a time-out.
  if (!settings.Find({"AWS_EC2_METADATA_SERVICE_ENDPOINT"}) &&
      ReadSmallFile("/sys/devices/virtual/dmi/id/sys_vendor").ValueOr("") != "Amazon EC2") {
    return Status::OK();
  }
  ARROW_ASSIGN_OR_RAISE(const auto ask, CALVE_MODULE_FUNCTION("aws", calve_ask_machine_region));
  std::string region;
  ask(&region);
  if (!IsPlainName(region)) return Status::OK();
  identity.region = identity.sts_region = region;
  identity.has_region = true;
  return Status::OK();
}

}  // namespace calve::io
