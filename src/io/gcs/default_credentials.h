#pragma once

#include <memory>

#include "io/credentials.h"
#include "io/remote/settings.h"

namespace calve::io {

/// Google's application default credentials: the file that GOOGLE_APPLICATION_CREDENTIALS names,
/// then gcloud's, then the machine's service account. With none, requests are anonymous.
std::shared_ptr<CredentialProvider> GoogleDefaultCredentials(const runtime::Resources& resources,
                                                             const Settings& settings,
                                                             const Transport& transport);

}  // namespace calve::io
