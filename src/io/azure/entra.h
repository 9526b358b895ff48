#pragma once

#include <memory>
#include <string>

#include "io/credentials.h"
#include "io/remote/settings.h"

// Tokens from Microsoft Entra: for the service principal in the settings, or else from the Azure
// SDK's default chain. Where that has none, they are anonymous.
namespace calve::io {

inline constexpr const char* kAzureStorageScope = "https://storage.azure.com/.default";

/// Blocks.
Result<Credentials> FetchEntraToken(const Settings& settings, const Transport& transport,
                                    const std::string& scope);

/// For storage, renewed.
std::shared_ptr<CredentialProvider> EntraCredentials(const runtime::Resources& resources,
                                                     const Settings& settings,
                                                     const Transport& transport);

}  // namespace calve::io
