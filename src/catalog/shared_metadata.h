#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "format/table_metadata.h"

namespace calve::runtime {
struct Commons;
}

namespace calve::catalog {

/// Parses a table's metadata once for all who open it with the same rights. Cheap to copy, and
/// thread-safe.
struct SharedMetadata {
  Result<format::TableMetadataPtr> Parse(const std::string& location, std::string_view text) const;

  /// What was lately parsed from a file that is worth not fetching again, or null.
  format::TableMetadataPtr Find(const std::string& location) const;

  /// Null to share nothing.
  std::shared_ptr<runtime::Commons> commons;
  /// Stands for the rights.
  std::string scope;
  /// Whether `Find` may give anything.
  bool by_name = false;
};

}  // namespace calve::catalog
