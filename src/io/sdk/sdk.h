#pragma once

#include <string>

#include "io/s3/identity.h"

// What is left to the clouds' own SDKs. Each source of this folder is a module. Every call blocks,
// and is thread-safe.
extern "C" {
/// What the identity's profile has under `key`, for `service` or for all; empty for nothing.
void calve_read_aws_profile(const calve::io::AwsIdentity& identity, const std::string& key,
                            const std::string& service, calve::Result<std::string>* value);
/// Anonymous where no source is set and the machine has no role.
void calve_ask_aws_sdk(const calve::io::AwsIdentity& identity,
                       calve::Result<calve::io::Credentials>* found);
/// Anonymous where the chain has nothing. `ca_bundle` is a file of certificates, or empty for
/// libcurl's own, which a package does not hold.
void calve_ask_azure_sdk(const char* scope, const std::string& ca_bundle,
                         calve::io::Credentials* found);
}
