#pragma once

#include <functional>
#include <string>
#include <vector>

#include "catalog/name.h"

namespace calve::catalog {

/// The names in a catalog, in any order and maybe repeated. Calls block. Thread-safe.
class Listing {
 public:
  virtual ~Listing() = default;

  /// The namespaces directly in `parent`, and maybe deeper ones. Each starts with its levels.
  virtual Result<std::vector<Namespace>> Namespaces(const Namespace& parent) = 0;
  /// The tables directly in a namespace, which has at least one level.
  virtual Result<std::vector<std::string>> Tables(const Namespace& levels) = 0;
};

/// The tables in a namespace and in those below it; with no levels, every table. One below it that
/// is forbidden, or is dropped meanwhile, is passed over, and `on_notice` told if it is set.
Result<std::vector<TableName>> AllTables(
    Listing& listing, const Namespace& levels,
    const std::function<void(const std::string&)>& on_notice = nullptr);

}  // namespace calve::catalog
