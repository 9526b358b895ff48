#include "io/http/message.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

namespace calve::io {

std::string_view HttpResponse::Header(std::string_view lower_case_name) const {
  for (const auto& [name, value] : headers) {
    if (name == lower_case_name) return value;
  }
  return {};
}

std::string OriginOf(std::string_view url) {
  const size_t mark = url.find("://");
  if (mark == std::string_view::npos) return "";
  std::string_view host = url.substr(mark + 3);
  host = host.substr(0, host.find_first_of("/?#"));
  return std::string(url.substr(0, mark + 3)).append(host.substr(host.rfind('@') + 1));
}

std::string WithoutSecrets(std::string_view url) {
  url = url.substr(0, url.find_first_of("?#"));
  const size_t mark = url.find("://");
  if (mark == std::string_view::npos) return std::string(url);
  const size_t path = url.find('/', mark + 3);
  return OriginOf(url).append(path == std::string_view::npos ? "" : url.substr(path));
}

std::string SummaryOf(const HttpResponse& response) {
  if (response.outcome != HttpResponse::Outcome::kComplete) return response.error;
  return "HTTP " + std::to_string(response.status);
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

std::string Quotable(std::string text, const std::vector<std::string>& secrets) {
  constexpr size_t kLongestQuote = 500;
  // To blank out anything shorter would garble messages, and protect nothing.
  constexpr size_t kShortestSecret = 4;
  // Searched instead of `text`, as one secret may overlap another.
  const std::string original = text;
  for (const std::string& secret : secrets) {
    if (secret.size() < kShortestSecret) continue;
    for (const std::string& form : {secret, UrlEscape(secret)}) {
      for (size_t at = 0; (at = original.find(form, at)) < kLongestQuote; ++at) {
        text.replace(at, form.size(), form.size(), '*');
      }
    }
  }
  text.resize(std::min(text.size(), kLongestQuote));
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' '; }, ' ');
  return text.erase(text.find_last_not_of(". ") + 1);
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

std::string EncodeForm(const Form& form) {
  std::string text;
  for (const auto& [name, value] : form) {
    text.append(text.empty() ? "" : "&").append(name).append("=").append(UrlEscape(value));
  }
  return text;
}

std::string EncodeQuery(Form query) {
  std::erase_if(query, [](const auto& field) { return field.second.empty(); });
  return EncodeForm(query);
}

}  // namespace calve::io
