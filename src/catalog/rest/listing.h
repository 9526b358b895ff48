#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/json.h"
#include "catalog/name.h"

// The pages of a REST catalog's listings. No I/O of its own.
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

// As `Listing` has them.
Result<std::vector<Namespace>> ListNamespacePages(const Namespace& parent,
                                                  const FetchListingPage& fetch);
Result<std::vector<std::string>> ListTablePages(const Namespace& levels,
                                                const FetchListingPage& fetch);

}  // namespace calve::catalog
