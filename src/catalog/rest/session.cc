#include "catalog/rest/session.h"

#include <fmt/format.h>

#include <cctype>
#include <chrono>
#include <random>
#include <utility>

#include "format/table_metadata.h"
#include "io/blocking.h"

namespace calve::catalog {
namespace {

// For text that may come escaped or not: what is an escape already stays as it is.
std::string EscapeOnce(std::string_view text, std::string_view keep) {
  const auto is_hex = [&](size_t at) {
    return at < text.size() && std::isxdigit(static_cast<unsigned char>(text[at])) != 0;
  };
  std::string escaped;
  for (size_t at = 0; at < text.size(); ++at) {
    const bool is_escape = text[at] == '%' && is_hex(at + 1) && is_hex(at + 2);
    escaped += is_escape ? "%" : io::UrlEscape(text.substr(at, 1), keep);
  }
  return escaped;
}

// A UUID of version 7, as the protocol asks.
std::string NewIdempotencyKey() {
  const auto now =
      std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
  std::random_device random;
  return fmt::format("{:08x}-{:04x}-7{:03x}-{:04x}-{:04x}{:08x}", now >> 16, now & 0xffff,
                     random() & 0xfffU, 0x8000U | (random() & 0x3fffU), random() & 0xffffU,
                     random());
}

}  // namespace

Status CheckStaysEncrypted(std::string_view key, std::string_view from, std::string_view to) {
  if (!from.starts_with("https:") || !to.starts_with("http:")) return Status::OK();
  return Status::Invalid("the catalog moves ", key, " from https to ", to.substr(0, to.find('?')),
                         ", where credentials would travel unencrypted; correct its config");
}

Result<Properties> PropertiesAt(Json json, std::string_view key) {
  const std::optional<Json> map = json.Find(key);
  if (map && !map->is_object()) return map->Error("expected an object");
  return format::PropertiesFromJson(map);
}

Result<std::shared_ptr<RestSession>> RestSession::Connect(
    const std::shared_ptr<runtime::Resources>& resources, const io::Settings& client) {
  ARROW_ASSIGN_OR_RAISE(std::shared_ptr<RestSession> session, Unconfigured(resources, client));
  ARROW_RETURN_NOT_OK(session->FetchConfig());
  return session;
}

Result<std::shared_ptr<RestSession>> RestSession::Unconfigured(
    const std::shared_ptr<runtime::Resources>& resources, const io::Settings& client) {
  std::shared_ptr<RestSession> session(new RestSession(resources));
  ARROW_ASSIGN_OR_RAISE(session->service_, MakeService(*resources, client.Own()));
  ARROW_RETURN_NOT_OK(session->Configure(client));
  return session;
}

Status RestSession::Configure(io::Settings settings) {
  settings_ = std::move(settings);
  service_->NoteSecrets({settings_.properties().begin(), settings_.properties().end()});
  ARROW_ASSIGN_OR_RAISE(std::string base,
                        io::ParseEndpoint(io::Setting{"uri", settings_.Text({"uri"})}));
  ARROW_RETURN_NOT_OK(CheckStaysEncrypted("uri", base_, base));
  base_ = std::move(base);
  headers_ = HeadersIn(settings_);
  ARROW_ASSIGN_OR_RAISE(Login login, ParseLogin(settings_, base_));
  // The catalog may also turn on a login that the client had turned off.
  const std::string& before = tokens_ && login_.form.empty() ? base_ : login_.token_url;
  ARROW_RETURN_NOT_OK(CheckStaysEncrypted("oauth2-server-uri", before, login.token_url));
  if (!tokens_ || login != login_)
    tokens_ = TokensOf(login, settings_.Own(), *resources_, service_, stop_.get_token());
  login_ = std::move(login);
  return ParseSigning(*resources_, settings_, base_).Value(&signing_);
}

Status RestSession::FetchConfig() {
  const std::string warehouse = settings_.Text({"warehouse"});
  const Result<JsonDocument> reply =
      Call({.path = warehouse.empty() ? "config" : "config?warehouse=" + io::UrlEscape(warehouse)});
  if (io::IsNotFound(reply.status())) {
    return Status::IOError(reply.status().message(),
                           "; check warehouse, and uri, which ends before /v1");
  }
  ARROW_RETURN_NOT_OK(reply.status());
  const Json config = reply->root();
  ARROW_ASSIGN_OR_RAISE(const Properties defaults, PropertiesAt(config, "defaults"));
  ARROW_ASSIGN_OR_RAISE(const Properties overrides, PropertiesAt(config, "overrides"));
  std::vector<std::string> endpoints;
  ARROW_RETURN_NOT_OK(config.ReadOptional("endpoints", endpoints));
  endpoints_.insert(endpoints.begin(), endpoints.end());
  takes_idempotency_keys_ = config.Find("idempotency-key-lifetime").has_value();
  ARROW_RETURN_NOT_OK(Configure(settings_.WithCatalogs(defaults, overrides)));

  prefix_ = EscapeOnce(settings_.Text({"prefix"}), "/:@!$&'()*+,;=");
  prefix_.erase(0, prefix_.find_first_not_of('/'));
  if (!prefix_.empty() && !prefix_.ends_with('/')) prefix_ += '/';
  return Status::OK();
}

bool RestSession::Offers(std::string_view method, std::string_view below_table) const {
  return endpoints_.contains(fmt::format(
      "{} /v1/{{prefix}}/namespaces/{{namespace}}/tables/{{table}}{}", method, below_table));
}

std::string RestSession::Escape(const Namespace& levels) const {
  const std::string advertised = settings_.Text({"namespace-separator"});
  const std::string separator = advertised.empty() ? "%1F" : EscapeOnce(advertised, "");
  std::string text;
  for (const std::string& level : levels) {
    text.append(text.empty() ? "" : separator).append(io::UrlEscape(level));
  }
  return text;
}

std::string RestSession::PathOf(const TableName& table, std::string_view kind) const {
  return fmt::format("namespaces/{}/{}/{}", Escape(table.levels), kind, io::UrlEscape(table.name));
}

std::string RestSession::UrlOf(const RestCall& call) const {
  return call.url.empty() ? base_ + root() + call.path : call.url;
}

io::HttpRequest RestSession::RequestFor(const RestCall& call) const {
  // An insertion leaves a name that is there as it is.
  Properties headers = call.headers;
  if (!call.without_login) headers.insert(headers_.begin(), headers_.end());
  headers.insert({{"accept", "application/json"}, {kDelegationHeader, "vended-credentials"}});
  if (call.method != "GET") {
    headers["content-type"] = "application/json";
    if (takes_idempotency_keys_ && call.url.empty()) {
      headers["idempotency-key"] = NewIdempotencyKey();
    }
  }
  if (call.etag != nullptr) headers["if-none-match"] = *call.etag;
  std::erase_if(headers, [](const auto& header) { return header.second.empty(); });
  return {.method = call.method,
          .url = UrlOf(call),
          .headers = {headers.begin(), headers.end()},
          .body = call.body,
          .stop = call.stop,
          .delay = call.delay,
          .rank = call.rank};
}

std::string RestSession::RemedyForDenial() const {
  if (signing_) {
    return fmt::format(
        "the request was signed for the service {} (rest.signing-name) in {} "
        "(rest.signing-region); check those, the keys with their session token, and their rights",
        signing_->service, signing_->region);
  }
  return login_ == Login{}
             ? "the request had no login; set token, credential, auth.type, ssl.client.cert or "
               "rest.sigv4-enabled"
             : "check that the login (token, credential, scope) is valid and has the right";
}

Result<JsonDocument> RestSession::Call(const RestCall& call, int* status) {
  const auto start = [&](auto done) { Start(call, std::move(done)); };
  ARROW_ASSIGN_OR_RAISE(io::HttpResponse response,
                        io::AsFuture<Result<io::HttpResponse>>(start).get());
  if (status != nullptr) *status = response.status;
  if (call.etag != nullptr) *call.etag = response.Header("etag");
  if (call.abridge && response.successful()) response.body = call.abridge(std::move(response.body));
  return Parse(call, response);
}

Result<JsonDocument> RestSession::Parse(const RestCall& call,
                                        const io::HttpResponse& response) const {
  Result<JsonDocument> reply =
      service_->Parse({.method = call.method, .url = UrlOf(call)}, response);
  if (io::IsAccessDenied(reply.status())) {
    return WithRemedy(reply.status(), call.without_login
                                          ? "that is not the catalog's host, so it got no login; "
                                            "if you trust it, set s3.signer.uri to it yourself"
                                          : RemedyForDenial());
  }
  // Under TLS 1.3 a server turns a client down only after the handshake, by hanging up.
  const bool may_be_turned_down = response.outcome == io::HttpResponse::Outcome::kInterrupted ||
                                  response.error.find("TLS handshake") != std::string::npos;
  if (may_be_turned_down && response.status == 0 && base_.starts_with("https:")) {
    return WithRemedy(reply.status(), "if it wants a client certificate, check ssl.client.cert");
  }
  return reply;
}

}  // namespace calve::catalog
