#include <fmt/format.h>

#include <functional>
#include <utility>

#include "base/json_writer.h"
#include "base/text.h"
#include "catalog/catalog.h"
#include "catalog/service.h"
#include "io/s3/endpoints.h"

namespace calve::catalog {
namespace {

std::string Parameter(Json table, std::string_view key) {
  const std::optional<Json> parameters = table.Find("Parameters");
  const std::optional<Json> value = parameters ? parameters->Find(key) : std::nullopt;
  return value ? std::string(value->AsString().ValueOr("")) : "";
}

bool IsIceberg(Json table) { return AsciiLower(Parameter(table, "table_type")) == "iceberg"; }

Status CheckOneLevel(const Namespace& levels) {
  if (levels.size() <= 1) return Status::OK();
  return NotInCatalog("Glue has no nested namespaces, such as " + FormatNamespace(levels));
}

class GlueCatalog final : public Catalog {
 public:
  GlueCatalog(std::shared_ptr<io::Service> service, AwsSigner signer, std::string url,
              std::string id)
      : service_(std::move(service)),
        signer_(std::move(signer)),
        url_(std::move(url)),
        id_(std::move(id)) {}

  // Glue's own list of columns keeps dropped ones, so only the pointer is taken.
  Result<CatalogEntry> Load(const TableName& table, const SharedMetadata& /*shared*/) override {
    ARROW_RETURN_NOT_OK(CheckOneLevel(table.levels));
    ARROW_ASSIGN_OR_RAISE(
        const JsonDocument reply,
        Call("GetTable", {{"DatabaseName", table.levels.front()}, {"Name", table.name}}));
    ARROW_ASSIGN_OR_RAISE(const Json found, reply.root().Get("Table"));
    std::string kind;
    ARROW_RETURN_NOT_OK(found.ReadOptional("TableType", kind));
    if (kind == "VIRTUAL_VIEW") return RefuseView(table.ToString());
    CatalogEntry entry{Parameter(found, "metadata_location")};
    if (IsIceberg(found) && !entry.metadata_location.empty()) return entry;
    return Status::Invalid(table.ToString(),
                           " is in Glue, but is no Iceberg table: it lacks the parameters "
                           "table_type=ICEBERG and metadata_location");
  }

  Result<std::vector<Namespace>> Namespaces(const Namespace& parent) override {
    ARROW_RETURN_NOT_OK(CheckOneLevel(parent));
    std::vector<Namespace> databases;
    if (!parent.empty()) return databases;
    ARROW_RETURN_NOT_OK(ForEach("GetDatabases", {}, "DatabaseList", [&](Json database) {
      return database.Read("Name", databases.emplace_back(1).front());
    }));
    return databases;
  }

  Result<std::vector<std::string>> Tables(const Namespace& levels) override {
    ARROW_RETURN_NOT_OK(CheckOneLevel(levels));
    std::vector<std::string> names;
    ARROW_RETURN_NOT_OK(
        ForEach("GetTables", {{"DatabaseName", levels.front()}}, "TableList", [&](Json table) {
          return IsIceberg(table) ? table.Read("Name", names.emplace_back()) : Status::OK();
        }));
    return names;
  }

 private:
  Status ForEach(const std::string& action, Properties members, std::string_view key,
                 const std::function<Status(Json)>& visit) {
    const auto fetch = [&](const std::string& token) {
      if (!token.empty()) members["NextToken"] = token;
      return Call(action, members);
    };
    return ForEachListed(fetch, key, "NextToken", visit);
  }

  Result<JsonDocument> Call(const std::string& action, const Properties& members) {
    JsonWriter body;
    body.BeginObject();
    if (!id_.empty()) body.Key("CatalogId").String(id_);
    for (const auto& [key, value] : members) body.Key(key).String(value);
    io::HttpRequest request{.method = "POST",
                            .url = url_ + "/",
                            .headers = {{"Content-Type", "application/x-amz-json-1.1"},
                                        {"X-Amz-Target", "AWSGlue." + action}},
                            .body = body.EndObject().Finish()};
    ARROW_RETURN_NOT_OK(signer_.Sign(request));
    const io::HttpResponse response = service_->Send(request);
    Result<JsonDocument> reply = service_->Parse(request, response);
    if (response.successful() || response.status == 0) return reply;
    if (response.body.find("AccessDeniedException") != std::string::npos) {
      reply = io::AccessDenied(reply.status().message());
    }
    const bool is_absent = response.body.find("EntityNotFoundException") != std::string::npos;
    return WithRemedy(is_absent ? NotInCatalog(reply.status().message()) : reply.status(),
                      fmt::format("check the name, glue.region (now {}), glue.id, and that the "
                                  "credentials may call glue:{}",
                                  signer_.region, action));
  }

  const std::shared_ptr<io::Service> service_;
  const AwsSigner signer_;
  const std::string url_;
  const std::string id_;
};

}  // namespace

Result<CatalogPtr> OpenGlueCatalog(const ResourcesPtr& resources, const CatalogConfig& config) {
  const io::Settings& settings = config.settings;
  ARROW_ASSIGN_OR_RAISE(const auto governed, settings.Flag({"glue.lakeformation-enabled"}));
  if (governed.value_or(false)) {
    return Status::NotImplemented(
        "glue.lakeformation-enabled is not supported; Glue's REST endpoint vends Lake Formation's "
        "credentials: uri=https://glue.REGION.amazonaws.com/iceberg");
  }
  const auto host = io::AwsCatalogAt(settings.Text({"glue.endpoint"}));
  const bool by_host = host && !settings.Find({"glue.region"});
  ARROW_ASSIGN_OR_RAISE(io::AwsIdentity identity,
                        io::ParseAwsIdentity(settings, "glue", by_host ? host->region : ""));
  ARROW_RETURN_NOT_OK(io::AdoptMachineRegion(identity));
  ARROW_ASSIGN_OR_RAISE(std::string url, io::FindAwsEndpoint(settings, identity, "glue"));
  ARROW_ASSIGN_OR_RAISE(auto service, MakeService(*resources, settings, &identity));
  AwsSigner signer{"glue", identity.region, io::AwsCredentials(*resources, identity)};
  return std::make_shared<GlueCatalog>(std::move(service), std::move(signer), std::move(url),
                                       settings.Text({"glue.id"}));
}

}  // namespace calve::catalog
