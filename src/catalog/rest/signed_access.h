#pragma once

#include <atomic>
#include <memory>

#include "catalog/rest/table.h"

// When requests to S3 go by a remote signer, and by which.
namespace calve::catalog {

/// Credentials for `io::OpenStore`, or null where the table has no signer. `reply` loaded the
/// table, and `settings` have its config. Some catalogs sign only when asked to, so the first use
/// may load the table again; `declines` notes, for all of a catalog's tables, that this was in
/// vain.
Result<std::shared_ptr<io::CredentialProvider>> SignedAccess(
    const RestTable& table, const io::Settings& settings, Json reply,
    std::shared_ptr<std::atomic<bool>> declines);

/// A store for files of which no REST catalog has said anything. The settings may name a signer.
std::shared_ptr<io::Store> OpenOwnStore(const std::shared_ptr<runtime::Resources>& resources,
                                        const io::Settings& settings);

}  // namespace calve::catalog
