#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "io/s3/identity.h"

// Where AWS's services are. Nearly every address has one plain form, and the SDK is loaded for the
// others. All calls are thread-safe.
namespace calve::io {

/// What the name of one of AWS's hosts says. A plain value.
struct AwsHost {
  /// Without "-fips".
  std::string service;
  std::string region;
};

/// Nothing unless `url` is https://SERVICE.REGION.SUFFIX, or a VPC endpoint for that.
std::optional<AwsHost> ParseAwsHost(std::string_view url);

/// The same, for Glue and S3 Tables alone.
std::optional<AwsHost> AwsCatalogAt(std::string_view url);

/// The region of the Glue or S3 Tables catalog that the settings name, if they say. Blocks.
Result<std::optional<Setting>> CatalogRegion(const Settings& settings);

/// The URL of a service with no special endpoint, or nothing where the SDK must be asked.
std::optional<std::string> PlainAwsEndpoint(const AwsIdentity& identity, std::string_view service,
                                            std::string_view region);

/// The endpoint that `SERVICE.endpoint`, a variable or the profile gives, or else empty. Blocks.
Result<std::string> GivenAwsEndpoint(const Settings& settings, const AwsIdentity& identity,
                                     const std::string& service);

/// That, or else AWS's own in the identity's region, for a service such as "glue". Blocks.
Result<std::string> FindAwsEndpoint(const Settings& settings, const AwsIdentity& identity,
                                    const std::string& service);

/// Gives the region of this machine to an identity that has neither a region nor keys, where this
/// is an EC2 instance. Blocks.
Status AdoptMachineRegion(AwsIdentity& identity);

}  // namespace calve::io
