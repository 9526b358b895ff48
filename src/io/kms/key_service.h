#pragma once

#include <memory>
#include <string>

#include "encryption/keyring.h"
#include "io/remote/settings.h"
#include "runtime/resources.h"

namespace calve::io {

/// Unwraps keys by the service that `encryption.kms-type` names, or else by the runtime's callback.
/// Nothing is looked at before the first call. The runtime remembers each answer for an hour, for
/// all who have the same settings. `properties` are the user's own: a catalog has no say in where
/// credentials go.
encryption::Unwrap KeyService(std::shared_ptr<runtime::Resources> resources, Properties properties);

// The clouds' services. Each call blocks, and its failure need not name the key.

Result<std::string> UnwrapByAws(const runtime::Resources& resources, const Settings& settings,
                                const format::WrappedKey& wrapped);
Result<std::string> UnwrapByGoogle(const runtime::Resources& resources, const Settings& settings,
                                   const format::WrappedKey& wrapped);
Result<std::string> UnwrapByAzure(const runtime::Resources& resources, const Settings& settings,
                                  const format::WrappedKey& wrapped);

}  // namespace calve::io
