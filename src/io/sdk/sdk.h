#pragma once

#include <string>

#include "io/s3/config.h"

// What is left to the clouds' own SDKs. Each cloud's sources here are a module. Every call blocks,
// and is thread-safe.
extern "C" {
/// What the identity's profile has under `key`, for `service` or for all; empty for nothing.
void calve_read_aws_profile(const calve::io::AwsIdentity& identity, const std::string& key,
                            const std::string& service, calve::Result<std::string>* value);
/// Anonymous where no source is set and the machine has no role.
void calve_ask_aws_sdk(const calve::io::AwsIdentity& identity,
                       calve::Result<calve::io::Credentials>* found);
/// By EC2's metadata service; empty for no answer.
void calve_ask_machine_region(std::string* region);
/// These two go by the SDK's rules, and send no request. `bucket` may be an ARN.
void calve_find_bucket_route(const calve::io::S3Config& config, const std::string& bucket,
                             const std::string& region,
                             calve::Result<calve::io::BucketRoute>* route);
void calve_find_aws_endpoint(const calve::io::AwsIdentity& identity, const std::string& service,
                             calve::Result<std::string>* url);
/// Anonymous where the chain has nothing. `ca_bundle` is a file of certificates, or empty for
/// libcurl's own, which a package does not hold.
void calve_ask_azure_sdk(const char* scope, const std::string& ca_bundle,
                         calve::io::Credentials* found);
}
