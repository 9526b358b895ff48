#include "catalog/rest/listing.h"

#include <algorithm>
#include <utility>

#include "catalog/service.h"

namespace calve::catalog {
namespace {

bool LiesBelow(const Namespace& outer, const Namespace& inner) {
  return inner.size() > outer.size() && std::equal(outer.begin(), outer.end(), inner.begin());
}

// `status` is left as that of the latest reply.
Status ForEachOnPages(const FetchListingPage& fetch, ListingPage page, int& status,
                      const std::function<Status(Json)>& visit) {
  const char* const key = page.of == ListingPage::Of::kTables ? "identifiers" : "namespaces";
  const auto fetch_at = [&](const std::string& token) {
    page.token = token;
    status = 0;
    return fetch(page, status);
  };
  const Status listed = ForEachListed(fetch_at, key, "next-page-token", visit);
  // A login that has lapsed must not pass for one forbidden namespace after another.
  if ((status == 401 || status == 419) && !page.levels.empty()) {
    return Status::IOError(listed.message());
  }
  const bool is_absent = status == 404 && !page.levels.empty() && page.token.empty();
  return is_absent ? NotInCatalog(listed.message()) : listed;
}

}  // namespace

// A catalog with no nesting may ignore the parent, or refuse it, as Glue does.
Result<std::vector<Namespace>> ListNamespacePages(const Namespace& parent,
                                                  const FetchListingPage& fetch) {
  std::vector<Namespace> below;
  int status = 0;
  const Status listed =
      ForEachOnPages(fetch, {ListingPage::Of::kNamespaces, parent}, status, [&](Json item) {
        Namespace levels;
        ARROW_RETURN_NOT_OK(item.To(levels));
        if (LiesBelow(parent, levels)) below.push_back(std::move(levels));
        return Status::OK();
      });
  const bool has_no_nesting =
      !parent.empty() && below.empty() && (status == 400 || status == 406 || status == 501);
  if (!has_no_nesting) ARROW_RETURN_NOT_OK(listed);
  return below;
}

Result<std::vector<std::string>> ListTablePages(const Namespace& levels,
                                                const FetchListingPage& fetch) {
  std::vector<std::string> names;
  int status = 0;
  ARROW_RETURN_NOT_OK(
      ForEachOnPages(fetch, {ListingPage::Of::kTables, levels}, status,
                     [&](Json item) { return item.Read("name", names.emplace_back()); }));
  return names;
}

}  // namespace calve::catalog
