#include "catalog/service.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "catalog/config.h"
#include "io/blocking.h"
#include "io/s3/identity.h"
#include "io/store.h"
#include "runtime/cancellation.h"

namespace calve::catalog {
namespace {

using Outcome = io::HttpResponse::Outcome;

constexpr size_t kLongestQuote = 500;
// A reply may hold a table's metadata, and this is as much as a metadata file may inflate to.
constexpr size_t kLongestReply = size_t{512} << 20;
// To blank out anything shorter would garble messages, and protect nothing.
constexpr size_t kShortestSecret = 4;
// One fetches keys, and one answers those who stop waiting for them.
constexpr int kSignerThreads = 2;

bool IsSecretKey(std::string_view spelling) {
  const std::string key = AsciiLower(spelling);
  const auto has = [&](std::string_view word) { return key.find(word) != std::string::npos; };
  return key.ends_with("token") || key.ends_with("credential") || has("secret") ||
         has("password") || has("sas-token.") || key.ends_with("key") ||
         key.ends_with("authorization") || key.ends_with("cookie");
}

// AWS's JSON services throttle with status 400.
bool IsThrottled(const io::HttpResponse& response) {
  return response.status == 400 && response.body.find("ThrottlingException") != std::string::npos;
}

// The error in a body of Iceberg's, OAuth2's or AWS's form, which leaves out stack traces.
std::string WordsOf(const std::string& body) {
  const Result<JsonDocument> document = JsonDocument::Parse(body);
  if (!document.ok()) return body;
  Json error = document->root();
  if (const auto inner = error.Find("error"); inner && inner->is_object()) error = *inner;
  std::string words;
  for (const char* key : {"type", "__type", "error", "message", "Message", "error_description"}) {
    const std::optional<Json> part = error.Find(key);
    if (!part || !part->is_string()) continue;
    words.append(words.empty() ? "" : ": ").append(*part->AsString());
  }
  return words.empty() ? body : words;
}

std::string NameOf(const io::HttpRequest& request) {
  return request.method + " " + request.url.substr(0, request.url.find('?'));
}

}  // namespace

Result<AwsSigner> FindAwsSigner(const runtime::Resources& resources, const io::Settings& settings,
                                std::string_view prefix, std::string service,
                                const std::string& region) {
  // The rules are S3's, so the service's own keys take the place of S3's.
  const auto rename = [&](const io::Settings& layer) {
    Properties renamed;
    for (const auto& [key, value] : layer.properties()) {
      if (key.starts_with("client.") || key == "sts.endpoint") renamed[key] = value;
      if (key.starts_with(prefix)) renamed["s3." + key.substr(prefix.size())] = value;
    }
    renamed.erase("s3.endpoint");
    if (!region.empty()) renamed["s3.region"] = region;
    return renamed;
  };
  const Result<io::S3Config> config = io::ParseS3Config(
      io::Settings(rename(settings.Own())).WithCatalogs({}, rename(settings.Catalogs())));
  if (!config.ok()) {
    std::string message = config.status().message();
    for (size_t at = 0; (at = message.find("s3.", at)) != std::string::npos; at += prefix.size()) {
      message.replace(at, 3, prefix);
    }
    return config.status().WithMessage(message);
  }
  // Vended credentials are renewed on the runtime's blocking threads, by requests that wait for
  // these keys. A few such renewals at once would leave no thread there to fetch them.
  runtime::Resources own = resources;
  own.blocking = runtime::MakeThreadPool(kSignerThreads);
  return AwsSigner{std::move(service), config->region, io::AwsCredentials(own, *config)};
}

Result<std::string> CheckUrl(std::string_view key, std::string url) {
  url.erase(url.find_last_not_of('/') + 1);
  // The value is not quoted, as it may hold a password.
  if (!(url.starts_with("https://") || url.starts_with("http://")) ||
      url.find_first_of("@# \t\r\n") != std::string::npos) {
    return Status::Invalid(key, " must be like https://HOST/PATH, with no user or password");
  }
  return url;
}

Result<std::unique_ptr<Service>> Service::Make(const Properties& properties) {
  const io::Settings settings(properties, {});
  io::HttpOptions http{
      .connect_timeout = 10, .stall_timeout = 60, .ca_bundle = settings.Text({"ssl.cabundle"})};
  io::RetryPolicy retry{.retries = 5, .first_wait = 0.1};
  ARROW_RETURN_NOT_OK(
      settings.Read({"rest.client.connection-timeout-ms"}, false, http.connect_timeout));
  ARROW_RETURN_NOT_OK(settings.Read({"rest.client.socket-timeout-ms"}, false, http.stall_timeout));
  ARROW_RETURN_NOT_OK(
      settings.Read({"glue.max-retries", "rest.client.max-retries"}, true, retry.retries));
  if (!Lookup(properties, {"ssl.client.cert", "ssl.client.key"}).empty()) {
    return Status::NotImplemented("client certificates (ssl.client) are not supported");
  }
  auto service = std::make_unique<Service>(std::move(http), retry);
  service->AddSecrets(properties);
  return service;
}

Status Service::Sign(const AwsSigner& signer, io::HttpRequest& request) {
  auto fetched = io::AsFuture<Result<io::CredentialsPtr>>(
      [&](auto done) { signer.credentials->Get(request.url, request.stop, std::move(done)); });
  ARROW_ASSIGN_OR_RAISE(const io::CredentialsPtr keys, fetched.get());
  if (keys->anonymous()) {
    signer.credentials->Expire(keys);
    return io::AccessDenied(
        fmt::format("{}: requests must be signed, but {} gave no keys; set client.access-key-id "
                    "and client.secret-access-key, or AWS_PROFILE",
                    NameOf(request), keys->source));
  }
  if (signer.unvouched && !keys->vended && !keys->token.empty()) {
    return Status::Invalid("the catalog asks for requests signed with the session token from ",
                           keys->source, "; if you trust it, set rest.sigv4-enabled yourself");
  }
  AddSecret(keys->secret_access_key);
  AddSecret(keys->token);
  io::SignForAws(request, signer.service, signer.region, *keys);
  return Status::OK();
}

Result<io::HttpResponse> Service::Send(io::HttpRequest request,
                                       const std::optional<AwsSigner>& signer, bool once) {
  request.longest_body = kLongestReply;
  io::Backoff backoff(retry_);
  while (true) {
    io::HttpRequest attempt = request;
    if (signer) ARROW_RETURN_NOT_OK(Sign(*signer, attempt));
    const auto send = [&](auto done) { http_.Send(std::move(attempt), std::move(done)); };
    io::HttpResponse response = io::AsFuture<io::HttpResponse>(send).get();
    if (response.outcome == Outcome::kCancelled) return runtime::CancelledStatus();
    if (!once && (io::IsTransient(response) || IsThrottled(response))) {
      if (const std::optional<double> wait = backoff.Next(response)) {
        request.delay = *wait;
        continue;
      }
    }
    if (response.outcome == Outcome::kComplete) return response;
    return Status::IOError(NameOf(request), ": ", Quotable(response.error), "; ",
                           response.outcome == Outcome::kUntrusted
                               ? "name the certificates to trust with ssl.cabundle"
                               : "check the network and the catalog's address");
  }
}

Result<JsonDocument> Service::Parse(const io::HttpRequest& request,
                                    const io::HttpResponse& response) const {
  if (response.successful()) {
    Result<JsonDocument> document = JsonDocument::Parse(response.body);
    ARROW_RETURN_NOT_OK(Within(NameOf(request), document.status()));
    // Every member of a page is optional, so any other value would pass for an empty page.
    if (document->root().is_object()) return document;
    return Status::Invalid(NameOf(request), ": the reply is not a JSON object");
  }
  const std::string words = Quotable(WordsOf(response.body));
  std::string message = fmt::format("{}: HTTP {}{}{}", NameOf(request), response.status,
                                    words.empty() ? "" : " ", words);
  if (response.status == 404) return io::NotFound(std::move(message));
  if (response.status == 401 || response.status == 403 || response.status == 419) {
    return io::AccessDenied(std::move(message));
  }
  return Status::IOError(message);
}

void Service::AddSecret(const std::string& secret) {
  if (secret.size() < kShortestSecret) return;
  const std::lock_guard lock(mutex_);
  secrets_.insert({secret, io::UrlEscape(secret)});
}

void Service::AddSecrets(const Properties& properties) {
  for (const auto& [key, value] : properties) {
    if (!IsSecretKey(key)) continue;
    AddSecret(value);
    // Of a header such as `Bearer TOKEN`, a server may echo the token alone.
    AddSecret(value.substr(value.rfind(' ') + 1));
  }
}

std::string Service::Quotable(std::string text) const {
  const std::string original = text;
  const std::lock_guard lock(mutex_);
  for (const std::string& secret : secrets_) {
    for (size_t at = 0; (at = original.find(secret, at)) != std::string::npos; ++at) {
      text.replace(at, secret.size(), secret.size(), '*');
    }
  }
  text.resize(std::min(text.size(), kLongestQuote));
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' '; }, ' ');
  text.erase(text.find_last_not_of(". ") + 1);
  return text;
}

Status WithRemedy(const Status& status, std::string_view remedy) {
  return status.WithMessage(status.message(), "; ", remedy);
}

Result<bool> Pages::Advance(Json reply, std::string_view key) {
  token_.clear();
  ARROW_RETURN_NOT_OK(reply.ReadOptional(key, token_));
  if (token_.empty()) return false;
  if (seen_.insert(token_).second) return true;
  return Status::Invalid("the catalog's pages go round in a circle");
}

}  // namespace calve::catalog
