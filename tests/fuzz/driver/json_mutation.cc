#include "json_mutation.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

namespace calve::fuzz {
namespace {

constexpr auto kOddNumbers = std::to_array<std::string_view>({"0",
                                                              "1",
                                                              "2",
                                                              "3",
                                                              "-1",
                                                              "38",
                                                              "39",
                                                              "1000",
                                                              "65536",
                                                              "1073741824",
                                                              "2147483645",
                                                              "2147483540",
                                                              "2147483647",
                                                              "-2147483648",
                                                              "4294967296",
                                                              "9223372036854775807",
                                                              "-9223372036854775808",
                                                              "18446744073709551615",
                                                              "0.5",
                                                              "-0.0",
                                                              "1e308"});
constexpr auto kOddValues = std::to_array<std::string_view>(
    {"null", "true", "false", "[]", "{}", "[null]", "[[]]", R"("")", R"("\u0000")", R"("NaN")"});

// A value, and where its key starts if it has one.
struct Span {
  size_t member = 0;
  size_t start = 0;
  size_t end = 0;
};

size_t EndOfString(std::string_view text, size_t at) {
  for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\' ? 1 : 0;
  return std::min(at + 1, text.size());
}

// Takes any text, and is right about JSON.
std::vector<Span> FindValues(std::string_view text) {
  std::vector<Span> values;
  std::vector<Span> open;
  size_t key = text.size();
  for (size_t at = 0; (at = text.find_first_not_of(" \n,:", at)) != std::string_view::npos;) {
    const char c = text[at];
    Span span{std::min(key, at), at, at + 1};
    key = text.size();
    if (c == '{' || c == '[') {
      open.push_back(span);
    } else if (c == '}' || c == ']') {
      if (open.empty()) break;
      values.push_back({open.back().member, open.back().start, span.end});
      open.pop_back();
    } else {
      span.end =
          c == '"' ? EndOfString(text, at) : std::min(text.find_first_of(",]}", at), text.size());
      if (text.substr(span.end).starts_with(':')) {
        key = at;
      } else {
        values.push_back(span);
      }
    }
    at = span.end;
  }
  return values;
}

std::string WithoutMember(std::string text, const Span& span) {
  const size_t start =
      span.member > 0 && text[span.member - 1] == ',' ? span.member - 1 : span.member;
  const bool takes_next_comma = start == span.member && text[span.end] == ',';
  return text.erase(start, span.end - start + (takes_next_comma ? 1 : 0));
}

std::string MutateScalar(const std::string& value, std::minstd_rand& random) {
  constexpr size_t kGrowth = 24;
  if (!value.starts_with('"')) return std::string(kOddNumbers[random() % kOddNumbers.size()]);
  std::string inside = MutateBytes(value.substr(1, value.size() - 2), value.size() + kGrowth);
  std::erase_if(inside, [](unsigned char c) { return c < ' ' || c > '~'; });
  return '"' + inside + '"';
}

}  // namespace

std::string MutateBytes(std::string bytes, size_t most) {
  const size_t size = std::min(bytes.size(), most);
  bytes.resize(std::max<size_t>(most, 1));
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), size, bytes.size()));
  return bytes;
}

std::string MutateJson(std::string text, std::minstd_rand& random) {
  const std::vector<Span> values = FindValues(text);
  if (values.empty()) return "{}";
  const auto any = [&] { return values[random() % values.size()]; };
  const auto cut = [&](size_t start, size_t end) { return text.substr(start, end - start); };
  const Span span = any();
  const auto replace = [&](std::string_view value) {
    return text.replace(span.start, span.end - span.start, value);
  };
  // A value that has the same key is the likeliest to make sense here.
  Span other = any();
  const std::string key = cut(span.member, span.start);
  for (int i = 0; i < 200 && cut(other.member, other.start) != key; ++i) other = any();

  switch (random() % 10) {
    case 0:
      return WithoutMember(std::move(text), span);
    case 1:
      return replace(kOddValues[random() % kOddValues.size()]);
    case 2:
      return text.insert(span.end, "," + cut(other.member, other.end));
    case 3:
      other = any();
      return span.member == span.start ? replace(cut(other.start, other.end))
                                       : text.insert(span.end, "," + cut(other.member, other.end));
    case 4:
    case 5:
      return replace(cut(other.start, other.end));
    default:
      return replace(MutateScalar(cut(span.start, span.end), random));
  }
}

}  // namespace calve::fuzz
