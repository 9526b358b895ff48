#include "catalog/rest/listing.h"

#include <algorithm>
#include <set>
#include <utility>

#include "catalog/service.h"

namespace calve::catalog {
namespace {

constexpr size_t kDeepestNamespace = 64;

bool LiesBelow(const Namespace& outer, const Namespace& inner) {
  return inner.size() > outer.size() && std::equal(outer.begin(), outer.end(), inner.begin());
}

class ListingWalk {
 public:
  explicit ListingWalk(const FetchListingPage& fetch) : fetch_(fetch) {}

  Status Visit(const Namespace& levels, std::vector<TableName>& tables) {
    if (levels.size() > kDeepestNamespace) {
      return Status::Invalid("the catalog's namespaces nest more than ", kDeepestNamespace,
                             " deep");
    }
    // Some catalogs list all that lies below a namespace, and not only its children.
    if (!visited_.insert(levels).second) return Status::OK();
    if (!levels.empty()) {
      ARROW_RETURN_NOT_OK(ForEach({ListingPage::Of::kTables, levels}, [&](Json item) {
        return item.Read("name", tables.emplace_back(TableName{levels}).name);
      }));
    }
    ARROW_ASSIGN_OR_RAISE(const std::vector<Namespace> children, ChildrenOf(levels));
    for (const Namespace& child : children) ARROW_RETURN_NOT_OK(Visit(child, tables));
    return Status::OK();
  }

 private:
  // A catalog with no nesting may ignore the parent, or refuse it, as Glue does.
  Result<std::vector<Namespace>> ChildrenOf(const Namespace& levels) {
    std::vector<Namespace> children;
    const Status listed = ForEach({ListingPage::Of::kNamespaces, levels}, [&](Json item) {
      Namespace child;
      ARROW_RETURN_NOT_OK(item.To(child));
      if (LiesBelow(levels, child)) children.push_back(std::move(child));
      return Status::OK();
    });
    const bool has_no_nesting =
        !levels.empty() && children.empty() && (status_ == 400 || status_ == 406 || status_ == 501);
    if (!has_no_nesting) ARROW_RETURN_NOT_OK(listed);
    return children;
  }

  Status ForEach(ListingPage page, const std::function<Status(Json)>& visit) {
    const char* const key = page.of == ListingPage::Of::kTables ? "identifiers" : "namespaces";
    const auto fetch = [&](const std::string& token) {
      page.token = token;
      status_ = 0;
      return fetch_(page, status_);
    };
    return ForEachListed(fetch, key, "next-page-token", visit);
  }

  const FetchListingPage& fetch_;
  std::set<Namespace> visited_;
  // Of the latest reply.
  int status_ = 0;
};

}  // namespace

Result<std::vector<TableName>> WalkListing(const Namespace& levels, const FetchListingPage& fetch) {
  std::vector<TableName> tables;
  ARROW_RETURN_NOT_OK(ListingWalk(fetch).Visit(levels, tables));
  return tables;
}

}  // namespace calve::catalog
