#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/json.h"
#include "catalog/name.h"

// The walk over a REST catalog's namespaces and their pages. No I/O of its own.
namespace calve::catalog {

/// One page of what lies directly in a namespace.
struct ListingPage {
  enum class Of : uint8_t { kTables, kNamespaces };

  Of of = Of::kTables;
  Namespace levels;
  /// Empty for the first.
  std::string token;
};

/// Gives the catalog's reply, and sets `status` to HTTP's if one came.
using FetchListingPage = std::function<Result<JsonDocument>(const ListingPage& page, int& status)>;

/// As `Catalog::List`.
Result<std::vector<TableName>> WalkListing(const Namespace& levels, const FetchListingPage& fetch);

}  // namespace calve::catalog
