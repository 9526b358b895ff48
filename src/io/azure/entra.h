#pragma once

#include <memory>

#include "io/credentials.h"
#include "io/remote/settings.h"

namespace calve::io {

/// Tokens from Microsoft Entra: for the service principal in the settings, or else from the Azure
/// SDK's default chain. Where that has none, requests are anonymous.
std::shared_ptr<CredentialProvider> EntraCredentials(const runtime::Resources& resources,
                                                     const Settings& settings,
                                                     const Transport& transport);

}  // namespace calve::io
