#include "base/json_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace calve {

JsonWriter& JsonWriter::Raw(std::string_view json) {
  if (needs_comma_) text_ += ',';
  text_ += json;
  needs_comma_ = true;
  return *this;
}

JsonWriter& JsonWriter::Open(char bracket) {
  Raw({&bracket, 1});
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::Close(char bracket) {
  text_ += bracket;
  needs_comma_ = true;
  return *this;
}

JsonWriter& JsonWriter::Key(std::string_view key) {
  String(key);
  text_ += ':';
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::Int(int64_t value) {
  const fmt::format_int digits(value);
  return Raw({digits.data(), digits.size()});
}

JsonWriter& JsonWriter::Double(double value) {
  return std::isfinite(value) ? Raw(FormatReal(value)) : String(FormatReal(value));
}

JsonWriter& JsonWriter::String(std::string_view value) {
  Raw("\"");
  const auto is_escaped = [](char c) {
    return static_cast<unsigned char>(c) < ' ' || c == '"' || c == '\\';
  };
  while (true) {
    const auto plain = static_cast<size_t>(std::ranges::find_if(value, is_escaped) - value.begin());
    text_ += value.substr(0, plain);
    if (plain == value.size()) break;
    const char c = value[plain];
    text_ += c < ' ' ? fmt::format("\\u{:04x}", static_cast<int>(c)) : std::string{'\\', c};
    value.remove_prefix(plain + 1);
  }
  text_ += '"';
  return *this;
}

}  // namespace calve
