#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <memory>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace calve {

/// Changes ASCII letters only, whatever the locale.
inline std::string AsciiLower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

inline std::string_view TrimBlanks(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  const size_t first = text.find_first_not_of(kBlanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kBlanks) - first + 1);
}

/// Whether a byte of UTF-8 is any but the first of its character.
inline bool ContinuesCharacter(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U;
}

inline size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replaced = diagonal + (letter == b[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

/// Nothing unless all of `text` is a number that fits.
template <typename Number>
std::optional<Number> ParseNumber(std::string_view text) {
  Number value{};
  const auto [stop, error] =
      std::from_chars(std::to_address(text.begin()), std::to_address(text.end()), value);
  if (error != std::errc() || stop != std::to_address(text.end())) return std::nullopt;
  return value;
}

/// The fewest digits that read back, always with a fraction or an exponent; or `NaN`, `Infinity`,
/// `-Infinity`.
template <typename Real>
std::string FormatReal(Real value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  std::string text = fmt::format("{}", value);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return text;
}

/// What stands between the brackets of `name[...]`, where `name` is lower case and `brackets` is a
/// pair such as "[]". Letter case and blanks are ignored.
inline std::optional<std::string_view> InBrackets(std::string_view text, std::string_view name,
                                                  std::string_view brackets) {
  const size_t open = text.find(brackets[0]);
  if (open == std::string_view::npos || text.back() != brackets[1] ||
      AsciiLower(TrimBlanks(text.substr(0, open))) != name) {
    return std::nullopt;
  }
  return TrimBlanks(text.substr(open + 1, text.size() - open - 2));
}

}  // namespace calve
