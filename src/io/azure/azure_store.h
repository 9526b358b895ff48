#pragma once

#include <memory>

#include "io/credentials.h"
#include "io/remote/settings.h"
#include "io/store.h"

namespace calve::io {

/// Blobs at `SCHEME://CONTAINER@ACCOUNT.HOST/KEY`, or at `SCHEME://CONTAINER/KEY` in the account
/// that the settings name. `vended` is asked first, if given.
Result<std::shared_ptr<Store>> OpenAzureStore(const runtime::Resources& resources,
                                              const Settings& settings,
                                              std::shared_ptr<CredentialProvider> vended);

}  // namespace calve::io
