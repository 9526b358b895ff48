#include "io/remote/redirect.h"

#include <utility>

namespace calve::io {
namespace {

constexpr int kSeeOther = 303;

// In lower case, and without a port that is the scheme's own.
std::string PlainOrigin(const std::string& url) {
  std::string origin = AsciiLower(OriginOf(url));
  const std::string_view usual = origin.starts_with("https:") ? ":443" : ":80";
  if (origin.ends_with(usual)) origin.resize(origin.size() - usual.size());
  return origin;
}

}  // namespace

bool KeepsOrigin(const std::string& from, const std::string& to) {
  // A proxy might take it for a slash, and so see another host than we do.
  if (to.find('\\') != to.npos) return false;
  std::string origin = PlainOrigin(from);
  const std::string target = PlainOrigin(to);
  if (origin == target) return true;
  return origin.starts_with("http:") && origin.insert(origin.find(':'), "s") == target;
}

std::string RedirectTarget(const HttpResponse& response, const std::string& url) {
  const int status = response.status;
  std::string location(response.Header("location"));
  if (response.outcome != HttpResponse::Outcome::kComplete || location.empty() ||
      !((status >= 301 && status <= kSeeOther) || status == 307 || status == 308)) {
    return "";
  }
  if (location.starts_with("//")) return url.substr(0, url.find(':') + 1) + location;
  if (location.starts_with('/')) return OriginOf(url) + location;
  if (location.find(':') < location.find_first_of("/?#")) return location;
  std::string base = WithoutSecrets(url);
  if (base == OriginOf(url)) base += '/';
  if (!location.starts_with('?')) base.erase(base.rfind('/') + 1);
  return base + location;
}

Redirected FollowRedirect(const HttpResponse& response, HttpRequest& request) {
  std::string target = RedirectTarget(response, request.url);
  const bool is_safe = target.starts_with("https://") ||
                       (target.starts_with("http://") && request.url.starts_with("http://"));
  // With a user or a backslash in it, libcurl might see another host than we do.
  if (!is_safe || !target.starts_with(OriginOf(target)) || target.find('\\') != target.npos) {
    return Redirected::kNot;
  }
  const bool is_whole = KeepsOrigin(request.url, target);
  if (request.method != "GET" && (!is_whole || response.status == kSeeOther)) {
    return Redirected::kNot;
  }
  request.url = std::move(target);
  request.delay = 0;
  if (is_whole) return Redirected::kWhole;
  request.headers = {{"Accept", "application/json"}};
  request.signing.reset();
  return Redirected::kWithoutLogin;
}

}  // namespace calve::io
