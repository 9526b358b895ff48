#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace calve::store {

using Fields = std::map<std::string, std::string, std::less<>>;

// The value of a field, or "" where there is none. It lives as long as `fields`.
std::string_view ValueOf(const Fields& fields, std::string_view name);

// An HTTP request without a body. The path and query are decoded; header names are in lower case.
struct Request {
  std::string method;
  std::string path;
  Fields query;
  Fields headers;
};

// Parses the text before a request's blank line; nothing if it is malformed.
std::optional<Request> ParseRequest(std::string_view head);

// A number made of digits alone; nothing otherwise.
std::optional<uint64_t> ParseNumber(std::string_view text);

struct ByteRange {
  uint64_t offset = 0;
  uint64_t length = 0;
};

// What a Range header selects of an object of `size` bytes; empty if it cannot be satisfied.
// Nothing for a header that is not one valid range: S3 then sends the whole object.
std::optional<ByteRange> SelectRange(std::string_view header, uint64_t size);

}  // namespace calve::store
