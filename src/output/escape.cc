#include "output/escape.h"

#include <fmt/format.h>

#include <array>
#include <clocale>
#include <cstdint>
#include <cwchar>

#include "calve/output.h"

namespace calve::output {
namespace {

constexpr char32_t kNotUtf8 = 0xFFFFFFFF;

struct Character {
  char32_t code;
  size_t size;
};

// The first character of `text`, which is not empty; or one byte, as `kNotUtf8`.
Character Decode(std::string_view text) {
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
bool IsControl(char32_t code) {
  return code < 0x20 || (code >= 0x7F && code <= 0x9F) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

// Tests on eight bytes at once. Each is non-zero exactly when some byte passes.
constexpr uint64_t kOnes = 0x0101010101010101;
constexpr uint64_t kHighBits = kOnes * 0x80;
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
std::string_view ShortEscape(char32_t code) {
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

void AppendUnicodeEscape(char32_t code, TextBuffer& out) {
  out.Advance(fmt::format_to(out.Reserve(6), "\\u{:04x}", uint32_t{code}));
}

// Copies `text`, but for short escapes, and for what it hands to `escape` with its first byte.
template <typename Any, typename Escape>
void AppendEscaped(std::string_view text, TextBuffer& out, Any any, Escape escape) {
  while (true) {
    const size_t run = PlainRun(text, any);
    out.Append(text.substr(0, run));
    if (run == text.size()) return;
    text.remove_prefix(run);
    const Character next = Decode(text);
    if (const std::string_view known = ShortEscape(next.code); !known.empty()) {
      out.Append(known);
    } else if (next.code == kNotUtf8 || IsControl(next.code)) {
      escape(next.code, static_cast<uint8_t>(text[0]));
    } else {
      out.Append(text.substr(0, next.size));
    }
    text.remove_prefix(next.size);
  }
}

// The C library knows the widths, but tells them only in a UTF-8 locale. This one is set for the
// calling thread alone, and for no longer than the call, as the process's is not ours to change.
size_t Width(char32_t code) {
  static const locale_t utf8 = [] {
    const locale_t neutral = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    return neutral != nullptr ? neutral : newlocale(LC_CTYPE_MASK, "en_US.UTF-8", nullptr);
  }();
  if (code < 0x80 || utf8 == nullptr) return 1;
  const locale_t previous = uselocale(utf8);
  const int width = wcwidth(static_cast<wchar_t>(code));
  uselocale(previous);
  return width < 0 ? 1 : width;
}

}  // namespace

void AppendJsonString(std::string_view text, TextBuffer& out) {
  out.Append('"');
  AppendEscaped(
      text, out,
      [](uint64_t word) {
        return AnyUnprintable(word) | AnyEqual(word, '"') | AnyEqual(word, '\\');
      },
      [&](char32_t code, uint8_t) { AppendUnicodeEscape(code == kNotUtf8 ? 0xFFFD : code, out); });
  out.Append('"');
}

void AppendPrintable(std::string_view text, TextBuffer& out) {
  AppendEscaped(
      text, out, [](uint64_t word) { return AnyUnprintable(word); },
      [&](char32_t code, uint8_t byte) {
        if (code == kNotUtf8 || code < 0x80) {
          out.Advance(fmt::format_to(out.Reserve(4), "\\x{:02x}", byte));
        } else {
          AppendUnicodeEscape(code, out);
        }
      });
}

void AppendCsvField(std::string_view text, TextBuffer& out) {
  const size_t run = PlainRun(text, [](uint64_t word) {
    return AnyEqual(word, ',') | AnyEqual(word, '"') | AnyEqual(word, '\n') | AnyEqual(word, '\r');
  });
  if (run == text.size() && !text.empty()) {
    out.Append(text);
    return;
  }
  out.Append('"');
  for (size_t quote = text.find('"'); quote != std::string_view::npos; quote = text.find('"')) {
    out.Append(text.substr(0, quote + 1));
    out.Append('"');
    text.remove_prefix(quote + 1);
  }
  out.Append(text);
  out.Append('"');
}

Fitted FitWidth(std::string_view text, size_t max_width) {
  const size_t ascii =
      PlainRun(text.substr(0, max_width), [](uint64_t word) { return word & kHighBits; });
  Fitted fitted{ascii, ascii};
  while (fitted.bytes < text.size()) {
    const Character next = Decode(text.substr(fitted.bytes));
    const size_t width = fitted.width + Width(next.code);
    if (width > max_width) break;
    fitted = {fitted.bytes + next.size, width};
  }
  return fitted;
}

}  // namespace calve::output

std::string calve::Printable(std::string_view text) {
  output::TextBuffer out;
  output::AppendPrintable(text, out);
  return std::string(out.view());
}
