#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "base/json.h"
#include "format/table_metadata.h"
#include "support/results.h"

namespace calve::test {

inline JsonDocument ParseJson(std::string_view text) { return Ok(JsonDocument::Parse(text)); }

using format::ParseTableMetadata;

/// `text` with its first `from` replaced. Fails the test, by throwing, where there is none.
inline std::string Replace(std::string_view text, std::string_view from, std::string_view to) {
  const size_t at = text.find(from);
  if (at == std::string_view::npos)
    throw std::runtime_error("no " + std::string(from) + " to replace");
  return std::string(text).replace(at, from.size(), to);
}

}  // namespace calve::test
