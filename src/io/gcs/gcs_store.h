#pragma once

#include <memory>

#include "io/credentials.h"
#include "io/remote/settings.h"
#include "io/store.h"

namespace calve::io {

/// Objects at `gs://BUCKET/KEY`, through Google's JSON API. `vended` is asked first, if given.
Result<std::shared_ptr<Store>> OpenGcsStore(const runtime::Resources& resources,
                                            const Settings& settings,
                                            std::shared_ptr<CredentialProvider> vended);

}  // namespace calve::io
