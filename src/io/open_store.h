#pragma once

#include <memory>

#include "calve/options.h"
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

inline std::shared_ptr<Store> OpenStore(const std::shared_ptr<runtime::Resources>& resources,
                                        const Properties& properties) {
  return OpenStore(resources, Settings(properties), nullptr);
}

}  // namespace calve::io
