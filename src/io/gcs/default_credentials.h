#pragma once

#include <memory>
#include <string>

#include "io/credentials.h"
#include "io/remote/settings.h"

namespace calve::io {

/// What a token from Google is for, and from which credentials. A plain value.
struct GoogleGrant {
  /// With spaces between them.
  std::string scopes = "https://www.googleapis.com/auth/cloud-platform";
  /// A file of credentials, or else its text. With neither, the default credentials serve.
  std::string file;
  std::string text;

  bool operator==(const GoogleGrant& other) const = default;
};

/// One token, which is anonymous where there are no credentials. Blocks.
Result<Credentials> FetchGoogleToken(const Settings& settings, const Transport& transport,
                                     const GoogleGrant& grant);

/// Google's application default credentials: the file that GOOGLE_APPLICATION_CREDENTIALS names,
/// then gcloud's, then the machine's service account. With none, requests are anonymous.
std::shared_ptr<CredentialProvider> GoogleDefaultCredentials(const runtime::Resources& resources,
                                                             const Settings& settings,
                                                             const Transport& transport);

}  // namespace calve::io
