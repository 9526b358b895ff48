#include "io/remote/service.h"

#include <algorithm>
#include <utility>

#include "io/blocking.h"
#include "io/remote/redirect.h"
#include "runtime/cancellation.h"

namespace calve::io {
namespace {

// A reply may hold a table's metadata, and this is as much as a metadata file may inflate to.
constexpr size_t kLongestReply = size_t{512} << 20;
constexpr size_t kMostRecentSecrets = 256;
constexpr int kMostHops = 5;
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

// Some catalogs say so with status 500.
bool IsUnsupported(const HttpResponse& response) {
  return response.status == 500 && response.body.find("NotSupportedException") != std::string::npos;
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

// One request, through its retries and redirects.
struct Service::Errand {
  HttpRequest request;
  bool once;
  Backoff backoff;
  HttpClient::Callback done;
  int hops = 0;
  // The redirect for which the request lost its login.
  std::optional<HttpResponse> sent_away;
};

Service::Service(const Transport& transport, const Properties& settings, Redirects redirects)
    : transport_(transport),
      redirects_(redirects),
      http_(transport.network, transport.http),
      secrets_(SecretsAmong({settings.begin(), settings.end()})),
      lasting_(secrets_.size()) {}

HttpResponse Service::Send(HttpRequest request, bool once) {
  const auto start = [&](auto done) { Start(std::move(request), once, std::move(done)); };
  return AsFuture<HttpResponse>(start).get();
}

void Service::Start(HttpRequest request, bool once, HttpClient::Callback done) {
  NoteSecrets(request.headers);
  if (request.signing) NoteSecrets({{"secret", request.signing->secret_access_key}});
  request.longest_body = kLongestReply;
  request.takes_gzip = true;
  const Backoff backoff(transport_.retry, &http_.network().outages());
  Run(std::make_shared<Errand>(Errand{std::move(request), once, backoff, std::move(done)}));
}

void Service::Run(const std::shared_ptr<Errand>& errand) {
  http_.Send(errand->request, [this, errand](HttpResponse response) {
    HttpRequest& request = errand->request;
    if (!errand->once && !IsUnsupported(response) &&
        (IsTransient(response) || IsThrottled(response))) {
      if (const std::optional<double> wait = errand->backoff.Next(response, request.url)) {
        request.delay = *wait;
        return Run(errand);
      }
    }
    if (redirects_ == Redirects::kFollowed && errand->hops++ < kMostHops) {
      const Redirected redirected = FollowRedirect(response, request);
      if (redirected == Redirected::kWithoutLogin && !errand->sent_away) {
        errand->sent_away = response;
      }
      if (redirected != Redirected::kNot) return Run(errand);
    }
    // The other host's refusal would be taken for one of the login, or for a missing table.
    const bool is_refusal = response.status >= 400 && response.status < 500;
    errand->done(errand->sent_away && is_refusal ? *std::move(errand->sent_away)
                                                 : std::move(response));
  });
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
  if (const std::string target = RedirectTarget(response, request.url); !target.empty()) {
    return Status::IOError(name, ": HTTP ", response.status, " to ",
                           Quotable(WithoutSecrets(target)),
                           OriginOf(target) == OriginOf(request.url)
                               ? ", which leads to no answer; check that address"
                               : ", where no login is sent; if you trust it, set it yourself");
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
                                        const std::string& source, const std::stop_token& stop,
                                        HttpHeaders headers) {
  NoteSecrets(form);
  headers.emplace_back("Content-Type", "application/x-www-form-urlencoded");
  const HttpRequest request{.method = "POST",
                            .url = url,
                            .headers = std::move(headers),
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
