#include "io/uri.h"

#include <arrow/util/string.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

namespace calve::io {
namespace {

// The scheme as it is written, or nothing. A colon alone makes none, since a file name may have
// one.
std::string_view WrittenScheme(std::string_view uri) {
  const auto end = std::ranges::find_if_not(
      uri, [](unsigned char c) { return std::isalnum(c) || c == '+' || c == '-' || c == '.'; });
  const std::string_view scheme(uri.begin(), end);
  const std::string_view rest(end, uri.end());
  if (scheme.empty() || !std::isalpha(static_cast<unsigned char>(scheme[0]))) return {};
  return rest.starts_with(":/") || (scheme == "file" && rest.starts_with(':')) ? scheme : "";
}

std::string_view PlainPath(std::string_view path) {
  if (const std::string_view scheme = WrittenScheme(path); !scheme.empty()) {
    path.remove_prefix(scheme.size() + 1);
    // Any other host is the start of a relative path, as PyIceberg writes and reads them.
    if (path.starts_with("//localhost/")) {
      path.remove_prefix(std::string_view("//localhost").size());
    } else if (path.starts_with("//")) {
      path.remove_prefix(2);
    }
  }
  while (path.starts_with("//")) path.remove_prefix(1);
  while (path.starts_with("./")) {
    path.remove_prefix(std::min(path.find_first_not_of('/', 1), path.size()));
  }
  return path == "." ? "" : path;
}

}  // namespace

std::string SchemeOf(std::string_view uri) {
  std::string scheme = arrow::internal::AsciiToLower(WrittenScheme(uri));
  if (scheme.empty()) return "file";
  if (scheme == "s3a" || scheme == "s3n") return "s3";
  if (scheme == "gcs") return "gs";
  return scheme;
}

bool IsLocal(std::string_view uri) { return SchemeOf(uri) == "file"; }

std::string Canonical(std::string_view uri) {
  std::string scheme = SchemeOf(uri);
  if (scheme == "file") return std::string(PlainPath(uri));
  return scheme.append(uri.substr(WrittenScheme(uri).size()));
}

std::string Absolute(std::string_view uri) {
  if (!IsLocal(uri)) return std::string(uri);
  const std::filesystem::path path = PlainPath(uri);
  const auto has = [&](const char* part) {
    return std::find(path.begin(), path.end(), part) != path.end();
  };
  if (path.is_absolute() && !has(".") && !has("..")) return std::string(uri);
  std::error_code error;
  std::filesystem::path full = std::filesystem::absolute(path.empty() ? "." : path, error);
  // Only the file system knows where `..` leads from a symbolic link.
  if (!error && has("..")) full = std::filesystem::weakly_canonical(full, error);
  return std::string(error ? uri : WithoutTrailingSlashes(full.lexically_normal().native()));
}

std::optional<std::string> Below(std::string_view prefix, std::string_view uri) {
  const std::string folder = Canonical(WithoutTrailingSlashes(prefix));
  std::string place = Canonical(uri);
  if (folder.empty()) {
    if (!IsLocal(uri) || place.starts_with('/')) return std::nullopt;
    return place;
  }
  if (!place.starts_with(folder)) return std::nullopt;
  if (folder.ends_with('/') || place.size() == folder.size()) return place.substr(folder.size());
  if (place[folder.size()] != '/') return std::nullopt;
  return place.substr(folder.size() + 1);
}

std::string Join(std::string_view folder, std::string_view name) {
  std::string joined(folder);
  if (!name.empty() && !joined.empty() && !joined.ends_with('/')) joined += '/';
  return joined.append(name);
}

std::string_view WithoutTrailingSlashes(std::string_view uri) {
  const size_t kept = uri.find_last_not_of('/') + 1;
  const size_t scheme = WrittenScheme(uri).size();
  return kept == 0 || (scheme > 0 && kept == scheme + 1) ? uri : uri.substr(0, kept);
}

std::string_view BaseName(std::string_view uri) {
  uri = WithoutTrailingSlashes(uri);
  return uri.substr(uri.rfind('/') + 1);
}

std::string_view Parent(std::string_view uri) {
  uri = WithoutTrailingSlashes(uri);
  return WithoutTrailingSlashes(uri.substr(0, uri.rfind('/') + 1));
}

}  // namespace calve::io
