#include <algorithm>

#include "calve/task.h"
#include "catalog/listing.h"
#include "catalog/rest/listing.h"
#include "catalog/rest/plan_json.h"
#include "catalog/rest/session.h"
#include "catalog/rest/vended_store.h"
#include "harness.h"
#include "support/results.h"
#include "targets.h"
#include "task/task_json.h"

// The input is the body of a reply, which is taken for every kind of reply in turn. No session is
// opened, since a reply can name any address.
namespace calve::fuzz {
namespace {

constexpr std::string_view kSecret = "a-secret-token";

Status CheckSettings(Json reply, io::Service& service) {
  io::Settings merged({}, {});
  for (const std::string_view key : {"defaults", "config", "overrides"}) {
    ARROW_ASSIGN_OR_RAISE(const Properties part, catalog::PropertiesAt(reply, key));
    merged = merged.WithCatalogs({}, part);
  }
  service.NoteSecrets({merged.properties().begin(), merged.properties().end()});
  std::ignore = catalog::MakeService({}, merged);
  std::ignore = catalog::ParseLogin(merged, "http://127.0.0.1:1");
  ARROW_ASSIGN_OR_RAISE(const catalog::Grants grants, catalog::GrantsIn(reply));
  for (const auto& [prefix, grant] : grants) {
    Require(catalog::GrantFor(grants, prefix) == &grant, "a grant is the best for its own prefix");
  }
  return Status::OK();
}

struct PagedListing final : catalog::Listing {
  Result<std::vector<catalog::Namespace>> Namespaces(const catalog::Namespace& parent) override {
    return catalog::ListNamespacePages(parent, fetch);
  }
  Result<std::vector<std::string>> Tables(const catalog::Namespace& levels) override {
    return catalog::ListTablePages(levels, fetch);
  }

  catalog::FetchListingPage fetch;
};

// The replies come from `pages` in turn, and after those each is the whole input.
Status CheckListing(const JsonDocument& reply) {
  constexpr size_t kMostRequests = 100;
  ARROW_ASSIGN_OR_RAISE(const std::vector<Json> pages, reply.root().FindArray("pages"));
  size_t requests = 0;
  PagedListing listing;
  listing.fetch = [&](const catalog::ListingPage&, int& status) -> Result<JsonDocument> {
    const size_t number = requests++;
    if (number >= kMostRequests) return Status::IOError("the catalog is tired");
    if (number >= pages.size()) return reply;
    ARROW_RETURN_NOT_OK(pages[number].ReadOptional("status", status));
    if (status >= 400) return Status::IOError("refused");
    return JsonDocument::Parse(pages[number].ToString());
  };
  ARROW_ASSIGN_OR_RAISE(const auto tables, catalog::AllTables(listing, {}));
  for (const catalog::TableName& table : tables) {
    if (table.name.empty() || std::ranges::count(table.levels, "") > 0) continue;
    const catalog::TableName read = test::Ok(catalog::ParseTableName(table.ToString()));
    Require(read.levels == table.levels && read.name == table.name, "a listed name reads back");
  }
  return Status::OK();
}

// One input holds both the loaded table and a page of its plan.
Status CheckPlanPage(Json reply) {
  ARROW_ASSIGN_OR_RAISE(const Json metadata, reply.Get("metadata"));
  ARROW_ASSIGN_OR_RAISE(const auto table, format::ParseTableMetadata(metadata.ToString()));
  std::string filter;
  ARROW_RETURN_NOT_OK(reply.ReadOptional("filter", filter));
  const ScanOptions options{.filter = filter};
  ARROW_ASSIGN_OR_RAISE(const plan::PlanRequest request, RequestFor(table, options));
  if (request.choice.snapshot == nullptr) return Status::OK();
  test::Ok(JsonDocument::Parse(catalog::PlanRequestJson(request)));
  ARROW_ASSIGN_OR_RAISE(const catalog::PlanPage page, catalog::PlanPageFromJson(reply, request));
  if (page.tasks.empty()) return Status::OK();
  test::Ok(Task::FromJson(task::TaskToJson(page.tasks.front())));
  return CheckConstants(page.tasks.back());
}

}  // namespace

Status Rest(std::string_view input) {
  io::Service service({}, {{"token", std::string(kSecret)}});
  io::HttpResponse response{.status = 400, .body = std::string(input)};
  const std::string refusal = service.Parse({}, response).status().message();
  Require(refusal.find(kSecret) == std::string::npos, "an error quotes no secret");

  response.status = 200;
  ARROW_ASSIGN_OR_RAISE(const JsonDocument reply, service.Parse({}, response));
  std::ignore = CheckListing(reply);
  std::ignore = CheckSettings(reply.root(), service);
  return CheckPlanPage(reply.root());
}

}  // namespace calve::fuzz
