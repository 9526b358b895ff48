#include "sql/statement_text.h"

#include <algorithm>
#include <cctype>

namespace calve::sql {
namespace {

constexpr size_t kUnended = std::string_view::npos;

bool IsInWord(char letter) {
  const auto byte = static_cast<unsigned char>(letter);
  return std::isalnum(byte) != 0 || letter == '_' || byte >= 0x80;
}

size_t LengthOfWord(std::string_view text) {
  return std::ranges::find_if_not(text, IsInWord) - text.begin();
}

size_t Through(std::string_view text, std::string_view end, size_t from) {
  const size_t place = text.find(end, from);
  return place == kUnended ? kUnended : place + end.size();
}

size_t LengthOfBlockComment(std::string_view text) {
  int depth = 0;
  for (size_t i = 0; i + 1 < text.size(); ++i) {
    const std::string_view pair = text.substr(i, 2);
    if (pair != "/*" && pair != "*/") continue;
    depth += pair == "/*" ? 1 : -1;
    if (++i; depth == 0) return i + 1;
  }
  return kUnended;
}

size_t LengthOfEscapedString(std::string_view text) {
  for (size_t i = 2; i < text.size(); ++i) {
    if (text[i] == '\\' || text.substr(i, 2) == "''") {
      ++i;
    } else if (text[i] == '\'') {
      return i + 1;
    }
  }
  return kUnended;
}

// Of the word, string, comment or single sign that `text` starts with.
size_t LengthOfToken(std::string_view text) {
  if (text.starts_with("--")) return std::min(Through(text, "\n", 2), text.size());
  if (text.starts_with("/*")) return LengthOfBlockComment(text);
  if (text.starts_with("e'") || text.starts_with("E'")) return LengthOfEscapedString(text);
  if (text[0] == '\'' || text[0] == '"') return Through(text, text.substr(0, 1), 1);
  if (text[0] == '$') {
    const std::string_view tag = text.substr(0, LengthOfWord(text.substr(1)) + 2);
    const bool opens = tag.size() > 1 && tag.ends_with('$') && (tag[1] < '0' || tag[1] > '9');
    if (opens) return Through(text, tag, tag.size());
  }
  return std::max<size_t>(LengthOfWord(text), 1);
}

}  // namespace

size_t LengthOfWholeStatements(std::string_view text) {
  size_t whole = 0;
  bool is_begun = false;
  for (std::string_view rest = text; !rest.empty();) {
    const size_t length = LengthOfToken(rest);
    if (length == kUnended) return whole;
    if (rest[0] == ';') {
      whole = text.size() - rest.size() + 1;
      is_begun = false;
    } else if (std::isspace(static_cast<unsigned char>(rest[0])) == 0 && !rest.starts_with("--") &&
               !rest.starts_with("/*")) {
      is_begun = true;
    }
    rest.remove_prefix(length);
  }
  return is_begun ? whole : text.size();
}

}  // namespace calve::sql
