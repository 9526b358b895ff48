#include "catalog/service.h"

#include <set>
#include <utility>

#include "catalog/client_certificate.h"
#include "io/blocking.h"
#include "io/s3/endpoints.h"

namespace calve::catalog {

Result<std::shared_ptr<io::Service>> MakeService(const runtime::Resources& resources,
                                                 const io::Settings& settings,
                                                 const io::AwsIdentity* aws) {
  if (aws == nullptr && io::AwsCatalogAt(settings.Text({"uri"}))) {
    ARROW_ASSIGN_OR_RAISE(const auto identity, io::ParseAwsIdentity(settings, "rest"));
    return MakeService(resources, settings, &identity);
  }
  io::HttpOptions http{
      .connect_timeout = 10, .stall_timeout = 60, .ca_bundle = settings.Text({"ssl.cabundle"})};
  if (aws != nullptr) {
    if (http.ca_bundle.empty()) http.ca_bundle = aws->http.ca_bundle;
    http.proxy = aws->http.proxy;
  }
  io::RetryPolicy retry{.retries = 5, .first_wait = 0.1};
  ARROW_RETURN_NOT_OK(
      settings.Read({"rest.client.connection-timeout-ms"}, false, http.connect_timeout));
  ARROW_RETURN_NOT_OK(settings.Read({"rest.client.socket-timeout-ms"}, false, http.stall_timeout));
  ARROW_RETURN_NOT_OK(io::ReadPatience(settings, {"glue.max-retries", "rest.client.max-retries"},
                                       {"glue.outage-timeout", "rest.client.outage-timeout"},
                                       retry));
  http.client_certificate = settings.Text({"ssl.client.cert"});
  http.client_key = settings.Text({"ssl.client.key"});
  ARROW_RETURN_NOT_OK(CheckClientCertificate(http.client_certificate, http.client_key));
  return std::make_shared<io::Service>(io::Transport{.http = http,
                                                     .retry = retry,
                                                     .ca_setting = "ssl.cabundle",
                                                     .network = io::Network::Of(resources)},
                                       settings.properties(), io::Service::Redirects::kFollowed);
}

Status AwsSigner::Sign(io::HttpRequest& request) const {
  ARROW_ASSIGN_OR_RAISE(const io::CredentialsPtr keys,
                        io::AwaitCredentials(*credentials, "", request.stop));
  return Sign(request, keys);
}

Status AwsSigner::Sign(io::HttpRequest& request, const io::CredentialsPtr& keys) const {
  if (keys->anonymous()) {
    credentials->Expire(keys);
    return Status::IOError(
        "requests to the catalog must be signed, but ", keys->source,
        " gave no keys; set client.access-key-id and client.secret-access-key, or AWS_PROFILE");
  }
  if (unvouched && !keys->vended && !keys->token.empty()) {
    return Status::Invalid("the catalog asks for requests signed with the session token from ",
                           keys->source, "; if you trust it, set rest.sigv4-enabled yourself");
  }
  io::SignForAws(request, service, region, *keys);
  return Status::OK();
}

Status WithRemedy(const Status& status, std::string_view remedy) {
  return status.WithMessage(status.message(), "; ", remedy);
}

Status ForEachListed(const std::function<Result<JsonDocument>(const std::string& token)>& fetch,
                     std::string_view items_key, std::string_view token_key,
                     const std::function<Status(Json)>& visit) {
  std::set<std::string> seen;
  for (std::string token; seen.insert(token).second;) {
    ARROW_ASSIGN_OR_RAISE(const JsonDocument reply, fetch(std::exchange(token, "")));
    ARROW_ASSIGN_OR_RAISE(const std::vector<Json> items, reply.root().FindArray(items_key));
    for (const Json item : items) ARROW_RETURN_NOT_OK(visit(item));
    ARROW_RETURN_NOT_OK(reply.root().ReadOptional(token_key, token));
    if (token.empty()) return Status::OK();
  }
  return Status::Invalid("the catalog's pages go round in a circle");
}

}  // namespace calve::catalog
