#include "io/s3/config.h"

#include <absl/strings/escaping.h>
#include <fmt/format.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "io/s3/endpoints.h"
#include "io/sdk/sdk.h"
#include "runtime/module.h"

namespace calve::io {
namespace {

// Not every host under amazonaws.com is: AWS's customers run many.
bool IsOfAws(const std::string& endpoint) {
  const std::optional<AwsHost> host = ParseAwsHost(endpoint);
  return endpoint.empty() || endpoint == "https://s3.amazonaws.com" ||
         (host && host->service == "s3" && endpoint.starts_with("https://s3") &&
          host->region.find('-') == 2 && std::isdigit(host->region.back() & 0xff) != 0);
}

Status ParseS3Endpoint(const Settings& settings, S3Config& config) {
  ARROW_ASSIGN_OR_RAISE(config.endpoint, GivenAwsEndpoint(settings, config, "s3"));
  if (config.endpoint == GivenAwsEndpoint(settings.Own(), config, "s3").ValueOr("")) {
    return Status::OK();
  }
  config.unvouched = !IsOfAws(config.endpoint);
  if (config.unvouched && config.fips) {
    return Status::Invalid("a FIPS endpoint is asked for, but the catalog names ", config.endpoint,
                           "; to use that, set s3.endpoint to it yourself");
  }
  if (!config.unvouched && (config.fips || config.dual_stack)) config.endpoint.clear();
  return Status::OK();
}

// A catalog in AWS is mostly beside its buckets, and no redirect leads into another partition.
// Another store's region is more likely the one in the variables.
Status DefaultS3Region(const Settings& settings, S3Config& config) {
  const bool is_aws = config.endpoint.empty();
  if (is_aws
          ? settings.Find({"s3.region", "client.region", "client.assume-role.region"}).has_value()
          : config.has_region) {
    return Status::OK();
  }
  ARROW_ASSIGN_OR_RAISE(const auto catalogs, CatalogRegion(settings));
  if (!catalogs || !IsPlainName(catalogs->value)) {
    return is_aws ? AdoptMachineRegion(config) : Status::OK();
  }
  config.region = config.sts_region = catalogs->value;
  return Status::OK();
}

// The other kinds of encryption are S3's own business.
Status ParseCustomerKey(const Settings& settings, S3Config& config) {
  constexpr size_t kKeySize = 32;
  const std::string type = AsciiLower(settings.Text({"s3.sse.type"}));
  for (const char* plain : {"", "none", "s3", "kms", "dsse-kms"}) {
    if (type == plain) return Status::OK();
  }
  if (type != "custom") {
    return Status::Invalid("s3.sse.type is '", type,
                           "', but must be none, s3, kms, dsse-kms or custom");
  }
  std::string key;
  if (!absl::Base64Unescape(settings.Text({"s3.sse.key"}), &key) || key.size() != kKeySize) {
    return Status::Invalid("s3.sse.type=custom needs s3.sse.key: 32 bytes, in base 64");
  }
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  if (EVP_Digest(key.data(), key.size(), digest.data(), &size, EVP_md5(), nullptr) != 1) {
    return Status::NotImplemented("s3.sse.key needs MD5, which this OpenSSL does not offer");
  }
  config.customer_key = absl::Base64Escape(key);
  config.customer_key_md5 = absl::Base64Escape(std::string(digest.begin(), digest.begin() + size));
  const auto md5 = settings.Find({"s3.sse.md5"});
  if (md5 && TrimBlanks(md5->value) != config.customer_key_md5) {
    return Status::Invalid("s3.sse.md5 is not the MD5 of s3.sse.key; correct one, or leave it out");
  }
  if (config.endpoint.starts_with("http:")) {
    return Status::Invalid("s3.sse.key is sent only over https, and s3.endpoint is ",
                           config.endpoint);
  }
  if (config.unvouched && !settings.Catalogs().Find({"s3.sse.key"})) {
    return Status::Invalid("the catalog names the endpoint ", config.endpoint,
                           ", and s3.sse.key goes only where you say; if you trust it, set "
                           "s3.endpoint to it yourself");
  }
  return Status::OK();
}

Status ParseS3Features(const Settings& settings, S3Config& config) {
  constexpr std::string_view kAccessPoints = "s3.access-points.";
  const auto read = [](const Settings& from, const Settings::Keys& keys, bool& flag) {
    return from.Flag(keys).Map([&](auto given) { return flag = given.value_or(flag); }).status();
  };
  // Only the user can agree to a charge.
  const Settings own = settings.Own();
  ARROW_RETURN_NOT_OK(read(own, {"s3.requester-pays"}, config.requester_pays));
  ARROW_RETURN_NOT_OK(read(own, {"s3.acceleration-enabled"}, config.accelerated));
  ARROW_RETURN_NOT_OK(
      read(own, {"s3.use-arn-region-enabled", "AWS_S3_USE_ARN_REGION"}, config.use_arn_region));
  bool by_grants = false;
  ARROW_RETURN_NOT_OK(read(own, {"s3.access-grants.enabled"}, by_grants));
  if (by_grants) {
    return Status::NotImplemented("S3 Access Grants (s3.access-grants.enabled) are not supported; ",
                                  "use credentials that may read the bucket themselves");
  }
  for (const auto& [key, value] : settings.properties()) {
    if (!key.starts_with(kAccessPoints) || value.empty()) continue;
    if (!value.starts_with("arn:") && !IsPlainName(value)) {
      return Status::Invalid(key, " is '", value, "', but must be an access point's ARN or alias");
    }
    config.access_points[key.substr(kAccessPoints.size())] = value;
  }
  return ParseCustomerKey(settings, config);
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
  ARROW_RETURN_NOT_OK(ParseS3Endpoint(settings, config));
  ARROW_RETURN_NOT_OK(DefaultS3Region(settings, config));
  ARROW_RETURN_NOT_OK(ParseS3Features(settings, config));

  ARROW_ASSIGN_OR_RAISE(config.path_style, settings.Flag({"s3.path-style-access"}));
  ARROW_ASSIGN_OR_RAISE(const auto virtual_host, settings.Flag({"s3.force-virtual-addressing"}));
  if (!config.path_style && virtual_host.value_or(false)) config.path_style = false;
  if (config.path_style) return config;
  ARROW_ASSIGN_OR_RAISE(const auto style, config.Find(settings, {}, "addressing_style", "s3"));
  if (style && style->value != "auto") config.path_style = style->value == "path";
  return config;
}

Result<BucketRoute> FindBucketRoute(const S3Config& config, const std::string& bucket,
                                    const std::string& region) {
  const auto mapped = config.access_points.find(bucket);
  const std::string& name = mapped == config.access_points.end() ? bucket : mapped->second;
  std::string url = config.endpoint;
  if (url.empty() && !config.accelerated) url = PlainAwsEndpoint(config, "s3", region).value_or("");
  // These end the names of directory buckets, their access points, and those on Outposts.
  const size_t dashes = name.rfind("--");
  const std::string kind = dashes == std::string::npos ? "" : name.substr(dashes + 2);
  if (url.empty() || name.starts_with("arn:") || kind == "x-s3" || kind == "xa-s3" ||
      kind == "op-s3") {
    ARROW_ASSIGN_OR_RAISE(const auto ask, CALVE_MODULE_FUNCTION("aws", calve_find_bucket_route));
    Result<BucketRoute> route;
    ask(config, name, region, &route);
    return route;
  }
  // Alibaba's OSS has no path style at all.
  const bool hosted = url.ends_with(".amazonaws.com") || url.ends_with(".amazonaws.com.cn") ||
                      url.ends_with(".aliyuncs.com");
  if (config.path_style.value_or(!hosted || !FitsInHost(name))) {
    return BucketRoute{fmt::format("{}/{}/", url, name), region};
  }
  return BucketRoute{url.insert(url.find("://") + 3, name + ".") + "/", region};
}

}  // namespace calve::io
