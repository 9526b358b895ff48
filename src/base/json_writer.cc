#include "base/json_writer.h"

#include <fmt/format.h>

#include <cmath>

#include "base/escape.h"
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
  // To replace a stray byte would name another file or value. A reader refuses it instead.
  escape::PutJsonText(value, escape::StrayBytes::kKeep,
                      [this](std::string_view piece) { text_ += piece; });
  text_ += '"';
  return *this;
}

}  // namespace calve
