#pragma once

#include <string>
#include <vector>

#include "io/remote/settings.h"

namespace calve::io {

/// Where the clouds' own tools keep who is logged in. A plain value.
struct CredentialFiles {
  explicit CredentialFiles(const Settings& settings);

  std::string aws_config;
  std::string aws_credentials;
  /// Empty unless a variable names one.
  std::string google_named;
  std::string gcloud;
  /// `az login` rewrites it.
  std::string azure_profile;
};

/// The same only while these files stay as they are.
std::string StampsOf(const std::vector<std::string>& files);

/// The same only for the same settings, while their credential files stay as they are. It holds
/// their secrets.
std::string WhoReads(const Settings& settings);

}  // namespace calve::io
