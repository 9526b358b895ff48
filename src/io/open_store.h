#pragma once

#include <memory>

#include "io/credentials.h"
#include "io/remote/settings.h"
#include "io/store.h"
#include "runtime/resources.h"

namespace calve::io {

/// A store for every supported scheme, with retries and counters. It connects on first use,
/// and bad settings for a scheme fail only the calls that use it. `credentials`, if given, is asked
/// first for every remote object, before properties, variables and the clouds' own chains.
std::shared_ptr<Store> OpenStore(const std::shared_ptr<runtime::Resources>& resources,
                                 const Settings& settings,
                                 const std::shared_ptr<CredentialProvider>& credentials);

/// Plain paths and `file:` URIs, read on `blocking`.
std::shared_ptr<Store> MakeLocalStore(std::shared_ptr<runtime::Executor> blocking);

// The stores of the clouds, each in a folder of its own. `vended` is asked first, if given.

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
