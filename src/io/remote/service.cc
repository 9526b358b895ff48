#include "io/remote/service.h"

#include <algorithm>
#include <utility>

#include "io/blocking.h"
#include "runtime/cancellation.h"

namespace calve::io {
namespace {

// A reply may hold a table's metadata, and this is as much as a metadata file may inflate to.
constexpr size_t kLongestReply = size_t{512} << 20;
constexpr size_t kMostRecentSecrets = 256;
// Seconds, for a reply that does not say. Java's Iceberg takes the same.
constexpr double kUsualLifetime = 3600;

std::vector<std::string> SecretsAmong(const Form& named) {
  std::vector<std::string> secrets;
  for (const auto& [spelling, value] : named) {
    const std::string name = AsciiLower(spelling);
    const auto has = [&](std::string_view word) { return name.find(word) != std::string::npos; };
    if (name.ends_with("token") || name.ends_with("credential") || has("secret") ||
        has("password") || has("sas-token.") || name.ends_with("key") || name == "assertion" ||
        name.ends_with("authorization") || name.ends_with("cookie")) {
      secrets.push_back(value);
      // Of `Bearer TOKEN` or `ID:SECRET`, a server may echo the last part alone.
      secrets.push_back(value.substr(value.find_first_of(" :") + 1));
    }
  }
  return secrets;
}

// AWS's JSON services throttle with status 400.
bool IsThrottled(const HttpResponse& response) {
  return response.status == 400 && response.body.find("ThrottlingException") != std::string::npos;
}

// The error in a body of Iceberg's, OAuth2's, Google's or AWS's form, which leaves out stack
// traces.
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

}  // namespace

Service::Service(const Transport& transport, const Properties& settings)
    : transport_(transport),
      http_(transport.network, transport.http),
      secrets_(SecretsAmong({settings.begin(), settings.end()})),
      lasting_(secrets_.size()) {}

HttpResponse Service::Send(HttpRequest request, bool once) {
  NoteSecrets(request.headers);
  if (request.signing) NoteSecrets({{"secret", request.signing->secret_access_key}});
  request.longest_body = kLongestReply;
  for (Backoff backoff(transport_.retry, &http_.network().outages());;) {
    HttpResponse response =
        AsFuture<HttpResponse>([&](auto done) { http_.Send(request, std::move(done)); }).get();
    const bool again = !once && (IsTransient(response) || IsThrottled(response));
    const std::optional<double> wait = again ? backoff.Next(response, request.url) : std::nullopt;
    if (!wait) return response;
    request.delay = *wait;
  }
}

Result<JsonDocument> Service::Parse(const HttpRequest& request,
                                    const HttpResponse& response) const {
  const std::string name = request.method + " " + WithoutSecrets(request.url);
  if (response.outcome == HttpResponse::Outcome::kCancelled) return runtime::CancelledStatus();
  if (response.outcome != HttpResponse::Outcome::kComplete) {
    return Status::IOError(name, ": ", Quotable(response.error), "; ",
                           response.outcome == HttpResponse::Outcome::kUntrusted
                               ? "name the certificates to trust with " + transport_.ca_setting
                               : "check the network and that address");
  }
  if (response.successful()) {
    Result<JsonDocument> document = JsonDocument::Parse(response.body);
    ARROW_RETURN_NOT_OK(Within(name, document.status()));
    // Every member of a page is optional, so any other value would pass for an empty page.
    if (document->root().is_object()) return document;
    return Status::Invalid(name, ": the reply is not a JSON object");
  }
  const std::string words = Quotable(WordsOf(response.body));
  std::string message =
      fmt::format("{}: HTTP {}{}{}", name, response.status, words.empty() ? "" : " ", words);
  if (response.status == 404) return NotFound(std::move(message));
  if (response.status == 401 || response.status == 403 || response.status == 419) {
    return AccessDenied(std::move(message));
  }
  return Status::IOError(message);
}

Result<Credentials> Service::FetchToken(const std::string& url, const Form& form,
                                        const std::string& source, const std::stop_token& stop) {
  NoteSecrets(form);
  const HttpRequest request{.method = "POST",
                            .url = url,
                            .headers = {{"Content-Type", "application/x-www-form-urlencoded"}},
                            .body = EncodeForm(form),
                            .stop = stop};
  return ParseToken(request, Send(request), source);
}

Result<Credentials> Service::ParseToken(const HttpRequest& request, const HttpResponse& response,
                                        const std::string& source) const {
  Credentials credentials{.source = source, .lifetime = kUsualLifetime, .bearer = true};
  const Result<JsonDocument> reply = Parse(request, response);
  const Status read =
      reply.ok() ? reply->root().ReadOptional("access_token", credentials.token) : reply.status();
  // A plain failure, lest a missing token endpoint pass for a missing table or file.
  if (credentials.token.empty()) {
    return Status::IOError("no token was given for ", source, ": ",
                           read.ok() ? "the reply has no access_token" : read.message());
  }
  if (const auto given = reply->root().Find("expires_in")) {
    // Some servers write the number as a string.
    const std::string text =
        given->is_string() ? std::string(*given->AsString()) : given->ToString();
    credentials.lifetime = ParseNumber<double>(text).value_or(kUsualLifetime);
  }
  return credentials;
}

void Service::NoteSecrets(const Form& named) {
  const std::lock_guard lock(mutex_);
  const auto recent = [&] { return secrets_.begin() + static_cast<ptrdiff_t>(lasting_); };
  for (std::string& secret : SecretsAmong(named)) {
    secrets_.erase(std::remove(recent(), secrets_.end(), secret), secrets_.end());
    secrets_.push_back(std::move(secret));
    if (secrets_.size() > lasting_ + kMostRecentSecrets) secrets_.erase(recent());
  }
}

std::string Service::Quotable(std::string text) const {
  const std::lock_guard lock(mutex_);
  return io::Quotable(std::move(text), secrets_);
}

}  // namespace calve::io
