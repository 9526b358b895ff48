#include <aws/core/endpoint/AWSPartitions.h>
#include <aws/crt/endpoints/RuleEngine.h>
#include <aws/s3/S3EndpointRules.h>
#include <aws/sdkutils/sdkutils.h>
#include <aws/sts/STSEndpointRules.h>

#include <map>

#include "base/json.h"
#include "io/sdk/aws_lifetime.h"
#include "io/sdk/sdk.h"

namespace calve::io {
namespace {

struct Resolved {
  std::string url;
  // JSON.
  std::string properties;
};

// Needs no running SDK, which would start threads and read AWS's files. An empty text is not set.
Result<Resolved> Resolve(const char* rules, const Properties& texts,
                         const std::map<std::string, bool>& flags) {
  using Aws::Crt::ByteCursorFromCString;
  const std::lock_guard lock(aws_lifetime_mutex);
  aws_allocator* const allocator = aws_default_allocator();
  aws_sdkutils_library_init(allocator);
  const Aws::Crt::Endpoints::RuleEngine engine(
      ByteCursorFromCString(rules),
      ByteCursorFromCString(Aws::Endpoint::AWSPartitions::GetPartitionsBlob()), allocator);
  Aws::Crt::Endpoints::RequestContext context(allocator);
  for (const auto& [name, text] : texts) {
    if (text.empty()) continue;
    context.AddString(ByteCursorFromCString(name.c_str()), ByteCursorFromCString(text.c_str()));
  }
  for (const auto& [name, flag] : flags) {
    context.AddBoolean(ByteCursorFromCString(name.c_str()), flag);
  }
  if (!engine) return Status::Invalid("the AWS SDK cannot read its rules for endpoints");
  const auto outcome = engine.Resolve(context);
  if (!outcome) return Status::Invalid("the AWS SDK has no rule for this endpoint");
  const auto text = [](const auto& view) {
    return view ? std::string(view->data(), view->size()) : std::string();
  };
  if (outcome->IsError())
    return Status::Invalid("AWS has no such endpoint: ", text(outcome->GetError()));
  return Resolved{text(outcome->GetUrl()), text(outcome->GetProperties())};
}

Result<BucketRoute> RouteTo(const S3Config& config, const std::string& bucket,
                            const std::string& region) {
  const bool is_own = config.endpoint.empty();
  ARROW_ASSIGN_OR_RAISE(
      const Resolved resolved,
      Resolve(Aws::S3::S3EndpointRules::GetRulesBlob(),
              {{"Bucket", bucket}, {"Region", region}, {"Endpoint", config.endpoint}},
              {{"UseFIPS", is_own && config.fips},
               {"UseDualStack", is_own && config.dual_stack},
               {"Accelerate", is_own && config.accelerated},
               {"ForcePathStyle", config.path_style.value_or(false)},
               {"UseArnRegion", config.use_arn_region}}));
  BucketRoute route{resolved.url + "/", region};
  ARROW_ASSIGN_OR_RAISE(const JsonDocument properties, JsonDocument::Parse(resolved.properties));
  ARROW_ASSIGN_OR_RAISE(const auto schemes, properties.root().FindArray("authSchemes"));
  for (const Json scheme : schemes) {
    std::string name;
    ARROW_RETURN_NOT_OK(scheme.Read("name", name));
    if (name == "sigv4a") continue;
    ARROW_RETURN_NOT_OK(scheme.ReadOptional("signingName", route.service));
    ARROW_RETURN_NOT_OK(scheme.ReadOptional("signingRegion", route.region));
    return route;
  }
  if (schemes.empty()) return route;
  return Status::NotImplemented(
      bucket, " is a Multi-Region Access Point, whose signatures (SigV4a) ",
      "are not supported; name a bucket or an access point in one region");
}

// The SDK has no rules for Glue or KMS, whose hosts differ from STS's only in their first label.
Result<std::string> EndpointOf(const AwsIdentity& identity, const std::string& service) {
  ARROW_ASSIGN_OR_RAISE(const Resolved sts, Resolve(Aws::STS::STSEndpointRules::GetRulesBlob(),
                                                    {{"Region", identity.region}},
                                                    {{"UseDualStack", identity.dual_stack}}));
  return "https://" + service + (identity.fips ? "-fips" : "") + sts.url.substr(sts.url.find('.'));
}

}  // namespace
}  // namespace calve::io

void calve_find_bucket_route(const calve::io::S3Config& config, const std::string& bucket,
                             const std::string& region,
                             calve::Result<calve::io::BucketRoute>* route) {
  *route = calve::io::RouteTo(config, bucket, region);
}

void calve_find_aws_endpoint(const calve::io::AwsIdentity& identity, const std::string& service,
                             calve::Result<std::string>* url) {
  *url = calve::io::EndpointOf(identity, service);
}
