#include <atomic>
#include <ranges>
#include <utility>

#include "base/json_parts.h"
#include "base/text.h"
#include "catalog/catalog.h"
#include "catalog/rest/history.h"
#include "catalog/rest/listing.h"
#include "catalog/rest/signed_access.h"
#include "catalog/rest/table.h"
#include "format/spec_json.h"

namespace calve::catalog {
namespace {

// Every member counts, so that a kind of restriction that is added later is refused too.
Status RefuseRestrictions(Json reply) {
  const std::optional<Json> restrictions = reply.Find("read-restrictions");
  if (!restrictions) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const auto members, restrictions->AsObject());
  for (const auto& [name, value] : members) {
    const std::string text = value.ToString();
    if (text == "null" || text == "[]" || (name == "required-row-filter" && text == "true"))
      continue;
    return Status::NotImplemented("the catalog puts read-restrictions on the table (", name,
                                  "), and row filters and column masks are not supported; read it "
                                  "with a login that is not restricted");
  }
  return Status::OK();
}

// Takes the metadata out of the reply that loads a table, since parsed whole it may be huge.
class LoadedMetadata {
 public:
  RestCall Call(std::string path, std::stop_token stop = {}) {
    return {.path = std::move(path), .stop = std::move(stop), .abridge = [this](std::string body) {
              body_ = std::move(body);
              CutObject cut = CutMembers(body_, {"metadata"}, '{');
              text_ = cut.values["metadata"];
              return std::move(cut.rest);
            }};
  }

  // Empty where there is none.
  std::string_view TextIn(Json reply) {
    if (const std::optional<Json> left = reply.Find("metadata")) text_ = body_ = left->ToString();
    return text_;
  }

 private:
  std::string body_;
  std::string_view text_;
};

// Glue rebuilds the metadata from its own records, with other ids for nested fields than the data
// files have. So there its schemas only say which columns are granted. With no schemas, the reply
// only points to the file.
Status TakeMetadata(std::string_view text, bool from_glue, const SharedMetadata& shared,
                    CatalogEntry& entry) {
  const bool has_file = !entry.metadata_location.empty();
  if (text.empty()) return has_file ? Status::OK() : Status::Invalid("$: required, but missing");
  Status parsed;
  if (!from_glue || !has_file) {
    // Under no location, since the file there may hold more.
    parsed = shared.Parse("", text).Value(&entry.metadata);
    if (parsed.ok() || !has_file) return parsed;
  }
  const CutObject cut = CutMembers(text, {"snapshots", "snapshot-log"}, '[');
  ARROW_ASSIGN_OR_RAISE(const JsonDocument document, JsonDocument::Parse(cut.rest));
  const Json metadata = document.root();
  ARROW_ASSIGN_OR_RAISE(std::vector<Json> schemas, metadata.FindArray("schemas"));
  if (schemas.empty() && metadata.Find("schema")) schemas = {*metadata.Find("schema")};
  if (!schemas.empty()) ARROW_RETURN_NOT_OK(parsed);
  for (const Json json : std::views::reverse(schemas)) {
    ARROW_ASSIGN_OR_RAISE(format::SchemaPtr schema, format::SchemaFromJson(json));
    const bool current = metadata.GetId("current-schema-id").ValueOr(-1) == schema->schema_id();
    entry.granted.insert(current ? entry.granted.begin() : entry.granted.end(), std::move(schema));
  }
  return Status::OK();
}

// A catalog that cannot vend credentials, or not to this login, may still give the metadata.
bool MayBeAboutVending(int status, const Status& failure) {
  return status == 400 || status == 403 || status == 406 ||
         (status >= 500 && failure.message().find("vending") != std::string::npos);
}

// With no ETag, the reply is kept small by leaving out the table's history. An ETag may hold
// only for the query that it came by.
Result<bool> IsStillAt(const RestTable& table, const std::string& location, std::string etag,
                       bool refs_first) {
  LoadedMetadata unused;
  RestCall call = unused.Call(etag.empty() || refs_first ? "?snapshots=refs" : "");
  call.etag = &etag;
  int status = 0;
  const Result<JsonDocument> reply = table.Call(call, &status);
  if (status == 304) return true;
  ARROW_RETURN_NOT_OK(reply);
  std::string now;
  ARROW_RETURN_NOT_OK(reply->root().ReadOptional("metadata-location", now));
  return !now.empty() && now == location;
}

// Glue's snapshots come from the metadata file, whatever its reply holds.
Result<bool> LoadsRefsFirst(const RestSession& session) {
  const std::string mode = AsciiLower(session.settings().Text({"snapshot-loading-mode"}));
  if (mode.empty() || mode == "all") return false;
  if (mode == "refs") return !session.signs_for_glue();
  return Status::Invalid("snapshot-loading-mode is '", mode, "', and must be all or refs");
}

Result<format::TableMetadataPtr> LoadAllSnapshots(const RestTable& table) {
  LoadedMetadata metadata;
  ARROW_ASSIGN_OR_RAISE(const JsonDocument reply, table.Call(metadata.Call("?snapshots=all")));
  return format::ParseTableMetadata(metadata.TextIn(reply.root()));
}

class RestCatalog final : public Catalog {
 public:
  explicit RestCatalog(std::shared_ptr<RestSession> session) : session_(std::move(session)) {}

  Result<CatalogEntry> Load(const TableName& name, const SharedMetadata& shared) override {
    // No escape keeps a server from taking these for steps in the path.
    for (const std::string& part : {session_->Escape(name.levels), name.name}) {
      if (part == "." || part == "..") return NotInCatalog("no name in a REST catalog is " + part);
    }
    RestTable table{session_, session_->PathOf(name)};
    int status = 0;
    LoadedMetadata metadata;
    std::string etag;
    ARROW_ASSIGN_OR_RAISE(const bool refs_first, LoadsRefsFirst(*session_));
    RestCall load = metadata.Call(refs_first ? "?snapshots=refs" : "");
    load.etag = &etag;
    Result<JsonDocument> reply = table.Call(load, &status);
    std::string why_not_vended;
    if (MayBeAboutVending(status, reply.status()) && !session_->fixes_delegation()) {
      const Status first = reply.status();
      why_not_vended = first.message();
      // Glue takes no header for a request to vend.
      table.delegation = session_->signs_for_glue() ? "none" : "";
      int second = 0;
      etag.clear();
      reply = table.Call(load, &second);
      if (second == 404) {
        status = second;
      } else if (!reply.ok() && reply.status().message() != first.message()) {
        reply = WithRemedy(first, "with no credentials asked for, " + reply.status().message());
      }
    }
    if (!reply.ok()) return Explain(name, status, reply.status());
    const Json root = reply->root();

    CatalogEntry entry;
    ARROW_RETURN_NOT_OK(root.ReadOptional("metadata-location", entry.metadata_location));
    ARROW_RETURN_NOT_OK(
        AtPath("$.metadata",
               TakeMetadata(metadata.TextIn(root), session_->signs_for_glue(), shared, entry)));
    if (!etag.empty() || !entry.metadata_location.empty()) {
      entry.is_current =
          std::bind_front(IsStillAt, table, entry.metadata_location, etag, refs_first);
    }
    // Not the name itself, which would pass for a metadata file that never changes.
    if (entry.metadata_location.empty())
      entry.metadata_location = "the metadata of " + name.ToString();
    ARROW_ASSIGN_OR_RAISE(const io::Settings settings, table.Adopt(root));
    if (refs_first && entry.metadata) {
      entry.metadata = WithLazyHistory(entry.metadata, std::bind_front(LoadAllSnapshots, table));
    }

    ARROW_ASSIGN_OR_RAISE(const auto signer,
                          SignedAccess(table, settings, root, declines_to_sign_));
    const auto store = std::make_shared<VendedStore>(session_->resources(), settings, signer,
                                                     std::move(why_not_vended));
    ARROW_ASSIGN_OR_RAISE(const Grants grants, GrantsIn(root));
    store->Adopt(grants, table.Renewal(""));
    entry.store = store;
    ARROW_ASSIGN_OR_RAISE(const bool by_server, PlansOnServer(settings));
    if (by_server) entry.planner = ServerPlanner(std::move(table), store);
    return entry;
  }

  Result<std::vector<Namespace>> Namespaces(const Namespace& parent) override {
    return ListNamespacePages(parent, Pages());
  }

  Result<std::vector<std::string>> Tables(const Namespace& levels) override {
    return ListTablePages(levels, Pages());
  }

 private:
  FetchListingPage Pages() {
    return [this](const ListingPage& page, int& status) {
      return session_->Call({.path = PathOf(page)}, &status);
    };
  }

  Status Explain(const TableName& name, int status, const Status& failure) {
    if (status == 403) {
      return WithRemedy(failure,
                        "a catalog may also refuse a table that is under a masking or row policy");
    }
    if (status != 404) return failure;
    if (session_->Call({.path = session_->PathOf(name, "views"), .once = true}).ok()) {
      return RefuseView(name.ToString());
    }
    return WithRemedy(NotInCatalog(failure.message()), kHowToList);
  }

  Result<bool> PlansOnServer(const io::Settings& settings) const {
    const std::string mode = AsciiLower(settings.Text({"scan-planning-mode"}));
    if (mode.empty() || mode == "client") return false;
    if (mode != "server") {
      return Status::NotImplemented("scan-planning-mode is '", mode,
                                    "', and only client and server are supported");
    }
    if (session_->Offers("POST", "/plan")) return true;
    return Status::Invalid(
        "scan-planning-mode is server, but the catalog lists no endpoint for planning");
  }

  // With no token, a catalog may give everything or a first page; some refuse an empty token.
  std::string PathOf(const ListingPage& page) const {
    const bool of_tables = page.of == ListingPage::Of::kTables;
    const std::string size = session_->settings().Text({"rest-page-size"});
    const std::string levels = session_->Escape(page.levels);
    std::string query;
    if (!size.empty()) query += "&pageSize=" + io::UrlEscape(size);
    if (!size.empty() || !page.token.empty()) query += "&pageToken=" + io::UrlEscape(page.token);
    if (!of_tables && !page.levels.empty()) query += "&parent=" + levels;
    if (!query.empty()) query.front() = '?';
    return (of_tables ? "namespaces/" + levels + "/tables" : "namespaces") + query;
  }

  const std::shared_ptr<RestSession> session_;
  const std::shared_ptr<std::atomic<bool>> declines_to_sign_ =
      std::make_shared<std::atomic<bool>>();
};

}  // namespace

Result<io::Settings> RestTable::Adopt(Json reply) {
  ARROW_ASSIGN_OR_RAISE(const Properties config, PropertiesAt(reply, "config"));
  session->service().NoteSecrets({config.begin(), config.end()});
  token = config.contains("token") ? config.at("token") : "";
  return session->settings().WithCatalogs({}, config);
}

Result<JsonDocument> RestTable::Reload(const std::stop_token& stop, bool once) const {
  const RestTable by_login{session, path, "", delegation};
  LoadedMetadata unused;
  RestCall call = unused.Call("?snapshots=refs", stop);
  call.once = once;
  return by_login.Call(std::move(call));
}

Result<JsonDocument> RestTable::Call(RestCall call, int* status) const {
  call.path.insert(0, path);
  call.token = token;
  if (delegation) call.headers[kDelegationHeader] = *delegation;
  ARROW_ASSIGN_OR_RAISE(JsonDocument reply, session->Call(call, status));
  ARROW_RETURN_NOT_OK(RefuseRestrictions(reply.root()));
  return reply;
}

VendedStore::Renew RestTable::Renewal(const std::string& plan_id) const {
  return [table = *this, plan_id](const std::string& prefix,
                                  const std::stop_token& stop) -> Result<Grants> {
    // A plan's credentials have no other source, whether or not the endpoint is listed.
    if (!plan_id.empty() || table.session->Offers("GET", "/credentials")) {
      const std::string query = plan_id.empty() ? "" : "?planId=" + io::UrlEscape(plan_id);
      const Result<JsonDocument> reply = table.Call({.path = "/credentials" + query, .stop = stop});
      if (!io::IsNotFound(reply.status())) {
        ARROW_RETURN_NOT_OK(reply.status());
        ARROW_ASSIGN_OR_RAISE(Grants grants, GrantsIn(reply->root()));
        if (GrantFor(grants, prefix) != nullptr) return grants;
      }
    }
    ARROW_ASSIGN_OR_RAISE(const JsonDocument reply, table.Reload(stop));
    return GrantsIn(reply.root());
  };
}

Result<CatalogPtr> OpenRestCatalog(const ResourcesPtr& resources, const CatalogConfig& config) {
  ARROW_ASSIGN_OR_RAISE(auto session, RestSession::Connect(resources, config.settings));
  return std::make_shared<RestCatalog>(std::move(session));
}

}  // namespace calve::catalog
