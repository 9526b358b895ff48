#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace calve {

/// Builds compact JSON on one line, and places the commas. For one thread.
class JsonWriter {
 public:
  JsonWriter& BeginObject() { return Open('{'); }
  JsonWriter& EndObject() { return Close('}'); }
  JsonWriter& BeginArray() { return Open('['); }
  JsonWriter& EndArray() { return Close(']'); }
  JsonWriter& Key(std::string_view key);

  JsonWriter& Null() { return Raw("null"); }
  JsonWriter& Bool(bool value) { return Raw(value ? "true" : "false"); }
  JsonWriter& Int(int64_t value);
  /// Always with a fraction or an exponent. NaN and the infinities become strings, as in Java.
  JsonWriter& Double(double value);
  JsonWriter& String(std::string_view value);
  /// `json` is one whole value.
  JsonWriter& Raw(std::string_view json);

  /// Each writes a member only where it has a value, or an item.
  JsonWriter& OptionalInt(std::string_view key, std::optional<int64_t> value) {
    return value ? Key(key).Int(*value) : *this;
  }
  template <typename Integer>
  JsonWriter& OptionalInts(std::string_view key, const std::vector<Integer>& values) {
    return values.empty() ? *this : Key(key).Ints(values);
  }

  template <typename Integer>
  JsonWriter& Ints(const std::vector<Integer>& values) {
    BeginArray();
    for (const Integer value : values) Int(value);
    return EndArray();
  }

  JsonWriter& Strings(const std::vector<std::string>& values) {
    BeginArray();
    for (const std::string& value : values) String(value);
    return EndArray();
  }

  /// Leaves the writer empty.
  std::string Finish() {
    needs_comma_ = false;
    return std::exchange(text_, {});
  }

 private:
  JsonWriter& Open(char bracket);
  JsonWriter& Close(char bracket);

  std::string text_;
  bool needs_comma_ = false;
};

}  // namespace calve
