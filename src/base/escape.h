#pragma once

#include <fmt/format.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

// Escaping of any bytes. Each `put` is called with the pieces of the result, as string views.
namespace calve::escape {

inline constexpr char32_t kNotUtf8 = 0xFFFFFFFF;

struct Character {
  char32_t code;
  size_t size;
};

// The first character of `text`, which is not empty; or one byte, as `kNotUtf8`.
inline Character Decode(std::string_view text) {
  constexpr Character kInvalid{kNotUtf8, 1};
  constexpr std::array<char32_t, 5> kSmallest = {0, 0, 0x80, 0x800, 0x10000};
  const char32_t lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return {lead, 1};
  if (lead < 0xC0 || lead > 0xF4) return kInvalid;
  const size_t size = 2 + (lead >= 0xE0 ? 1 : 0) + (lead >= 0xF0 ? 1 : 0);
  if (text.size() < size) return kInvalid;
  char32_t code = lead & (0x7FU >> size);
  for (size_t i = 1; i < size; ++i) {
    const char32_t next = static_cast<uint8_t>(text[i]);
    if ((next & 0xC0U) != 0x80) return kInvalid;
    code = (code << 6U) | (next & 0x3FU);
  }
  const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  if (code < kSmallest[size] || code > 0x10FFFF || is_surrogate) return kInvalid;
  return {code, size};
}

// Control characters, and those that break a line or reorder the rest of it.
inline bool IsControl(char32_t code) {
  return code < 0x20 || (code >= 0x7F && code <= 0x9F) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

// Tests on eight bytes at once. Each is non-zero exactly when some byte passes.
inline constexpr uint64_t kOnes = 0x0101010101010101;
inline constexpr uint64_t kHighBits = kOnes * 0x80;
constexpr uint64_t AnyBelow(uint64_t word, uint8_t limit) {
  return (word - kOnes * limit) & ~word & kHighBits;
}
constexpr uint64_t AnyEqual(uint64_t word, uint8_t byte) {
  return AnyBelow(word ^ (kOnes * byte), 1);
}
constexpr uint64_t AnyUnprintable(uint64_t word) {
  return AnyBelow(word, ' ') | AnyEqual(word, 0x7F) | (word & kHighBits);
}

// How many bytes lead `text` before the first for which `any` holds.
template <typename Any>
size_t PlainRun(std::string_view text, Any any) {
  size_t at = 0;
  for (uint64_t word = 0; at + sizeof word <= text.size(); at += sizeof word) {
    std::memcpy(&word, text.data() + at, sizeof word);
    if (any(word) != 0) break;
  }
  while (at < text.size() && any(kOnes * static_cast<uint8_t>(text[at])) == 0) ++at;
  return at;
}

// The escapes that JSON and printable text spell alike; else empty.
inline std::string_view ShortEscape(char32_t code) {
  switch (code) {
    case '\n':
      return "\\n";
    case '\r':
      return "\\r";
    case '\t':
      return "\\t";
    case '"':
      return "\\\"";
    case '\\':
      return "\\\\";
    default:
      return {};
  }
}

// Copies `text`, but for short escapes and control characters. A byte that is not UTF-8, or a
// control character of ASCII's, goes to `put_byte`.
template <typename Put, typename Any, typename PutByte>
void PutEscaped(std::string_view text, Put put, Any any, PutByte put_byte) {
  while (true) {
    const size_t run = PlainRun(text, any);
    put(text.substr(0, run));
    if (run == text.size()) return;
    text.remove_prefix(run);
    const Character next = Decode(text);
    if (const std::string_view known = ShortEscape(next.code); !known.empty()) {
      put(known);
    } else if (next.size == 1) {
      put_byte(static_cast<uint8_t>(text[0]));
    } else if (IsControl(next.code)) {
      put(fmt::format("\\u{:04x}", uint32_t{next.code}));
    } else {
      put(text.substr(0, next.size));
    }
    text.remove_prefix(next.size);
  }
}

/// What becomes of a byte that is not UTF-8.
enum class StrayBytes : uint8_t { kKeep, kReplace };

/// What stands between a JSON string's quotes. Whatever a terminal could act on is escaped.
template <typename Put>
void PutJsonText(std::string_view text, StrayBytes strays, Put put) {
  const auto any = [](uint64_t word) {
    return AnyUnprintable(word) | AnyEqual(word, '"') | AnyEqual(word, '\\');
  };
  PutEscaped(text, put, any, [&](uint8_t byte) {
    if (byte < 0x80) return put(fmt::format("\\u{:04x}", byte));
    put(strays == StrayBytes::kKeep ? std::string(1, static_cast<char>(byte)) : "\\ufffd");
  });
}

}  // namespace calve::escape
