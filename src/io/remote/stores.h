#pragma once

#include <memory>

#include "io/credentials.h"
#include "io/remote/settings.h"
#include "io/store.h"

// The stores of the clouds, each in a folder of its own. `vended` is asked first, if given.
namespace calve::io {

/// Objects at `s3://BUCKET/KEY`, under any spelling of the scheme.
Result<std::shared_ptr<Store>> OpenS3Store(const runtime::Resources& resources,
                                           const Settings& settings,
                                           std::shared_ptr<CredentialProvider> vended);

/// Objects at `gs://BUCKET/KEY`, through Google's JSON API.
Result<std::shared_ptr<Store>> OpenGcsStore(const runtime::Resources& resources,
                                            const Settings& settings,
                                            std::shared_ptr<CredentialProvider> vended);

/// Blobs at `SCHEME://CONTAINER@ACCOUNT.HOST/KEY`, or at `SCHEME://CONTAINER/KEY` in the account
/// that the settings name.
Result<std::shared_ptr<Store>> OpenAzureStore(const runtime::Resources& resources,
                                              const Settings& settings,
                                              std::shared_ptr<CredentialProvider> vended);

}  // namespace calve::io
