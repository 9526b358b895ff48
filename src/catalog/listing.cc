#include "catalog/listing.h"

#include <set>
#include <utility>

namespace calve::catalog {
namespace {

constexpr size_t kDeepestNamespace = 64;

Status Gather(Listing& listing, const Namespace& levels, std::set<Namespace>& visited,
              std::vector<TableName>& tables) {
  if (levels.size() > kDeepestNamespace) {
    return Status::Invalid("the catalog's namespaces nest more than ", kDeepestNamespace, " deep");
  }
  if (!visited.insert(levels).second) return Status::OK();
  if (!levels.empty()) {
    ARROW_ASSIGN_OR_RAISE(std::vector<std::string> names, listing.Tables(levels));
    for (std::string& name : names) tables.push_back({levels, std::move(name)});
  }
  ARROW_ASSIGN_OR_RAISE(const std::vector<Namespace> below, listing.Namespaces(levels));
  for (const Namespace& inner : below) ARROW_RETURN_NOT_OK(Gather(listing, inner, visited, tables));
  return Status::OK();
}

}  // namespace

Result<std::vector<TableName>> AllTables(Listing& listing, const Namespace& levels) {
  std::set<Namespace> visited;
  std::vector<TableName> tables;
  ARROW_RETURN_NOT_OK(Gather(listing, levels, visited, tables));
  return tables;
}

}  // namespace calve::catalog
