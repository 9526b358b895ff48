#pragma once

#include <memory>

#include "io/remote/settings.h"
#include "io/store.h"
#include "runtime/resources.h"

namespace calve::io {

/// Puts the runtime's disk cache, if it has one, before a remote store that was opened with these
/// settings. Only requests with a `CacheKey` use it. Whatever goes wrong with the cache, the bytes
/// come from the store.
std::shared_ptr<Store> WithDiskCache(const runtime::Resources& resources, const Settings& settings,
                                     std::shared_ptr<Store> store);

}  // namespace calve::io
