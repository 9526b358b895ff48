#pragma once

#include <memory>
#include <vector>

#include "calve/options.h"
#include "io/credentials.h"
#include "io/store.h"
#include "runtime/resources.h"

namespace calve::io {

/// A store for every supported scheme, with retries and counters. It connects on first use,
/// and bad settings for a scheme fail only the calls that use it. `credentials`, if given, is asked
/// first for every remote object, before properties, variables and the clouds' own chains.
Result<std::shared_ptr<Store>> OpenStore(const std::shared_ptr<runtime::Resources>& resources,
                                         const Properties& properties,
                                         std::shared_ptr<CredentialProvider> credentials = nullptr);

/// `store`, with each URI's longest matching prefix replaced first. A prefix matches whole path
/// segments only, in any spelling of the same place (see `Canonical`).
std::shared_ptr<Store> Relocate(std::shared_ptr<Store> store, std::vector<Relocation> relocations);

}  // namespace calve::io
