#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace calve::catalog {

/// The levels of a namespace, outermost first.
using Namespace = std::vector<std::string>;

/// A plain value.
struct TableName {
  Namespace levels;
  std::string name;

  /// As `ParseTableName` reads it.
  std::string ToString() const;
};

/// Parts are separated by dots. One that holds a dot or a slash goes in double quotes, inside which
/// a quote is doubled. Empty text has no levels.
Result<Namespace> ParseNamespace(std::string_view text);
Result<TableName> ParseTableName(std::string_view text);
std::string FormatNamespace(const Namespace& levels);

/// For a table or a namespace that a catalog lacks, as opposed to a file that a store lacks.
Status NotInCatalog(std::string message);
bool IsNotInCatalog(const Status& status);

inline Status RefuseView(std::string_view view) {
  return Status::NotImplemented(view, " is a view, and views are not supported; name a table");
}

}  // namespace calve::catalog
