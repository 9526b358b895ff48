#include "store/request.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <utility>

namespace calve::store {
namespace {

// Takes from `text` what stands before the first `separator`, or all of it.
std::string_view Take(std::string_view& text, std::string_view separator) {
  const size_t end = text.find(separator);
  const std::string_view taken = text.substr(0, end);
  text.remove_prefix(end == std::string_view::npos ? text.size() : end + separator.size());
  return taken;
}

// As on S3, a bare plus sign is a space, in the path too.
std::optional<std::string> Unescape(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      plain += text[i] == '+' ? ' ' : text[i];
      continue;
    }
    if (text.size() - i < 3) return std::nullopt;
    uint8_t byte = 0;
    const char* digits = &text[i + 1];
    if (std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2 || byte == 0) {
      return std::nullopt;
    }
    plain += static_cast<char>(byte);
    i += 2;
  }
  return plain;
}

}  // namespace

std::string_view ValueOf(const Fields& fields, std::string_view name) {
  const auto found = fields.find(name);
  return found == fields.end() ? std::string_view() : found->second;
}

std::optional<Request> ParseRequest(std::string_view head) {
  Request request;
  std::string_view line = Take(head, "\r\n");
  request.method = Take(line, " ");
  std::string_view target = Take(line, " ");
  auto path = Unescape(Take(target, "?"));
  if (!path || !path->starts_with('/') || !line.starts_with("HTTP/1.")) return std::nullopt;
  request.path = *std::move(path);

  while (!target.empty()) {
    std::string_view parameter = Take(target, "&");
    const auto name = Unescape(Take(parameter, "="));
    const auto value = Unescape(parameter);
    if (!name || !value) return std::nullopt;
    request.query[*name] = *value;
  }
  while (!head.empty()) {
    line = Take(head, "\r\n");
    std::string name(Take(line, ":"));
    for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    while (line.starts_with(' ')) line.remove_prefix(1);
    request.headers[name] = line;
  }
  return request;
}

std::optional<uint64_t> ParseNumber(std::string_view text) {
  uint64_t number = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc() || stop != end) return std::nullopt;
  return number;
}

std::optional<ByteRange> SelectRange(std::string_view header, uint64_t size) {
  if (Take(header, "=") != "bytes" || header.find('-') == std::string_view::npos) {
    return std::nullopt;
  }
  const std::string_view first_text = Take(header, "-");
  const auto first = ParseNumber(first_text);
  const auto last = header.empty() && first ? UINT64_MAX : ParseNumber(header);
  if (!last) return std::nullopt;
  if (first_text.empty()) {
    const uint64_t length = std::min(*last, size);
    return ByteRange{size - length, length};
  }
  if (!first || *last < *first) return std::nullopt;
  if (*first >= size) return ByteRange{};
  return ByteRange{*first, std::min(*last, size - 1) - *first + 1};
}

}  // namespace calve::store
