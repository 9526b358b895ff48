#include "io/http/message.h"

#include <unistd.h>

#include <cstdlib>

#include <algorithm>
#include <charconv>

namespace calve::io {

std::string_view HttpResponse::Header(std::string_view lower_case_name) const {
  for (const auto& [name, value] : headers) {
    if (name == lower_case_name) return value;
  }
  return {};
}

std::string CaBundle(const HttpOptions& options) {
  if (!options.ca_bundle.empty()) return options.ca_bundle;
  for (const char* variable : {"SSL_CERT_FILE", "CURL_CA_BUNDLE"}) {
    if (const char* path = std::getenv(variable); path && *path) return path;
  }
  // libcurl's own default lies in the prefix where it was built, and lacks a company's own roots.
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (access(path, R_OK) == 0) return path;
  }
  return "";
}

std::string DescribeFailure(const HttpResponse& response, const std::string& code,
                            const std::string& message, const std::vector<std::string>& secrets) {
  constexpr size_t kLongestQuote = 300;
  if (response.outcome != HttpResponse::Outcome::kComplete) return response.error;
  std::string text = "HTTP " + std::to_string(response.status);
  if (!code.empty()) text += " " + code;
  if (!message.empty()) text += ": " + message;
  for (const std::string& secret : secrets) {
    if (secret.empty()) continue;
    for (const std::string& form : {secret, UrlEscape(secret)}) {
      for (size_t at = 0; (at = text.find(form, at)) != std::string::npos; at += form.size()) {
        text.replace(at, form.size(), form.size(), '*');
      }
    }
  }
  text.resize(std::min(text.size(), kLongestQuote));
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' '; }, ' ');
  if (text.ends_with('.')) text.pop_back();
  return text;
}

std::string UrlEscape(std::string_view text, std::string_view keep) {
  constexpr std::string_view kHex = "0123456789ABCDEF";
  std::string escaped;
  escaped.reserve(text.size());
  for (const char c : text) {
    if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-' ||
        c == '.' || c == '_' || c == '~' || keep.find(c) != std::string_view::npos) {
      escaped += c;
    } else {
      const auto byte = static_cast<unsigned char>(c);
      escaped += {'%', kHex[byte / 16], kHex[byte % 16]};
    }
  }
  return escaped;
}

std::optional<int64_t> ParseCount(std::string_view text) {
  int64_t count = 0;
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, count);
  if (error != std::errc() || end != last || text.starts_with('-')) return std::nullopt;
  return count;
}

}  // namespace calve::io
