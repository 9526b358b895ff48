#include "catalog/listing.h"

#include <set>
#include <utility>

#include "io/store.h"

namespace calve::catalog {
namespace {

constexpr size_t kDeepestNamespace = 64;

struct ListingWalk {
  Status Gather(const Namespace& levels) {
    if (levels.size() > kDeepestNamespace) {
      return Status::Invalid("the catalog's namespaces nest more than ", kDeepestNamespace,
                             " deep");
    }
    if (!visited.insert(levels).second) return Status::OK();
    std::vector<std::string> names;
    const Status own = levels.empty() ? Status::OK() : listing.Tables(levels).Value(&names);
    ARROW_RETURN_NOT_OK(UnlessPassedOver(levels, own));
    for (std::string& name : names) tables.push_back({levels, std::move(name)});
    // Rights may be granted further down.
    std::vector<Namespace> below;
    const Status nested = listing.Namespaces(levels).Value(&below);
    ARROW_RETURN_NOT_OK(UnlessPassedOver(levels, nested));
    if (on_notice && !(own.ok() && nested.ok())) {
      on_notice(std::string("the listing leaves out ") + (own.ok() ? "any namespaces in " : "") +
                FormatNamespace(levels) + ": " + (own.ok() ? nested : own).message());
    }
    for (const Namespace& inner : below) ARROW_RETURN_NOT_OK(Gather(inner));
    return Status::OK();
  }

  Status UnlessPassedOver(const Namespace& levels, const Status& status) const {
    const bool passed = levels != asked && (io::IsAccessDenied(status) || IsNotInCatalog(status));
    return passed ? Status::OK() : status;
  }

  Listing& listing;
  const Namespace& asked;
  const std::function<void(const std::string&)>& on_notice;
  std::set<Namespace> visited;
  std::vector<TableName> tables;
};

}  // namespace

Result<std::vector<TableName>> AllTables(Listing& listing, const Namespace& levels,
                                         const std::function<void(const std::string&)>& on_notice) {
  ListingWalk walk{listing, levels, on_notice};
  ARROW_RETURN_NOT_OK(walk.Gather(levels));
  return std::move(walk.tables);
}

}  // namespace calve::catalog
