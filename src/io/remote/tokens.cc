#include "io/remote/tokens.h"

#include <algorithm>
#include <ctime>
#include <utility>

#include "base/json.h"
#include "io/blocking.h"
#include "io/http/client.h"

namespace calve::io {
namespace {

// These calls cannot be cancelled, so they must not go on for long.
constexpr int kMostRetries = 4;
// Seconds, for a reply that does not say.
constexpr double kUsualLifetime = 3600;

std::string TextOf(const Json& object, std::string_view key) {
  const std::optional<Json> member = object.Find(key);
  if (!member) return "";
  return member->is_string() ? std::string(*member->AsString()) : member->ToString();
}

}  // namespace

std::string EncodeForm(const Form& form) {
  std::string text;
  for (const auto& [name, value] : form) {
    if (value.empty()) continue;
    text.append(text.empty() ? "" : "&").append(name).append("=").append(UrlEscape(value));
  }
  return text;
}

HttpRequest PostForm(std::string url, const Form& form) {
  return {.method = "POST",
          .url = std::move(url),
          .headers = {{"Content-Type", "application/x-www-form-urlencoded"}},
          .body = EncodeForm(form)};
}

HttpResponse AskService(const Transport& transport, const HttpRequest& request) {
  RetryPolicy policy = transport.retry;
  policy.retries = std::min(policy.retries, kMostRetries);
  Backoff backoff(policy);
  HttpClient client(transport.http);
  for (HttpRequest attempt = request;;) {
    HttpResponse response =
        AsFuture<HttpResponse>([&](auto done) { client.Send(attempt, std::move(done)); }).get();
    const auto wait = IsTransient(response) ? backoff.Next(response) : std::nullopt;
    if (!wait) return response;
    attempt.delay = *wait;
  }
}

double SecondsUntil(const std::string& time) {
  std::tm parts{};
  if (!strptime(time.c_str(), "%Y-%m-%dT%H:%M:%S", &parts)) return 0;
  return std::difftime(timegm(&parts), std::time(nullptr));
}

Result<Credentials> ParseOAuthReply(const HttpResponse& response, const std::string& source,
                                    const std::vector<std::string>& secrets) {
  std::string code;
  std::string message;
  if (const auto document = JsonDocument::Parse(response.body); document.ok()) {
    const Json reply = document->root();
    std::string token = TextOf(reply, "access_token");
    if (response.successful() && !token.empty()) {
      const std::optional<int64_t> seconds = ParseCount(TextOf(reply, "expires_in"));
      return Credentials{.token = std::move(token),
                         .source = source,
                         .lifetime = seconds ? static_cast<double>(*seconds) : kUsualLifetime,
                         .bearer = true};
    }
    code = TextOf(reply, "error");
    message = TextOf(reply, "error_description");
  }
  return Status::IOError("no token was given for ", source, ": ",
                         DescribeFailure(response, code, message, secrets));
}

}  // namespace calve::io
