#pragma once

#include <memory>
#include <vector>

#include "calve/options.h"
#include "io/store.h"
#include "runtime/resources.h"

namespace calve::io {

/// A store for every supported scheme, with retries and counters. It connects on first use.
Result<std::shared_ptr<Store>> OpenStore(std::shared_ptr<runtime::Resources> resources,
                                         const Properties& properties);

/// `store`, with each URI's longest matching prefix replaced first. A prefix matches whole path
/// segments only, in any spelling of the same place (see `Canonical`).
std::shared_ptr<Store> Relocate(std::shared_ptr<Store> store, std::vector<Relocation> relocations);

}  // namespace calve::io
