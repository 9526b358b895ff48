#include "expr/lexer.h"

#include <arrow/util/utf8.h>

#include <algorithm>

#include "base/text.h"

namespace calve::expr {
namespace {

using TokenKind = Token::Kind;

constexpr size_t kContextBytes = 45;

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

bool IsWordPart(char c) {
  return IsDigit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' ||
         static_cast<uint8_t>(c) >= 0x80;
}

size_t SkipWhile(std::string_view text, size_t at, bool (*wanted)(char)) {
  while (at < text.size() && wanted(text[at])) ++at;
  return at;
}

bool StartsNumber(std::string_view text) {
  if (text.starts_with('.')) text.remove_prefix(1);
  return !text.empty() && IsDigit(text.front());
}

size_t NumberLength(std::string_view text) {
  size_t at = SkipWhile(text, 0, IsDigit);
  if (at < text.size() && text[at] == '.') at = SkipWhile(text, at + 1, IsDigit);
  if (at + 1 < text.size() && (text[at] == 'e' || text[at] == 'E')) {
    const size_t digits = at + (text[at + 1] == '+' || text[at + 1] == '-' ? 2 : 1);
    const size_t end = SkipWhile(text, digits, IsDigit);
    if (end > digits) at = end;
  }
  return at;
}

void SkipBlanksAndComments(std::string_view& rest) {
  for (;;) {
    rest.remove_prefix(std::min(rest.find_first_not_of(" \t\r\n"), rest.size()));
    if (!rest.starts_with("--")) return;
    rest.remove_prefix(std::min(rest.find('\n'), rest.size()));
  }
}

Status TakeToken(std::string_view& rest, Token& token) {
  const char first = rest.front();
  if (first == '\'' || first == '"' || first == '`') {
    token.kind = first == '\'' ? TokenKind::kString : TokenKind::kQuotedName;
    if (!TakeQuoted(rest, token.text)) return Status::Invalid("this quote is never closed");
    return Status::OK();
  }
  size_t length = 1;
  if (StartsNumber(rest)) {
    token.kind = TokenKind::kNumber;
    length = NumberLength(rest);
    if (length < rest.size() && IsWordPart(rest[length])) {
      return Status::Invalid("this is not a number; text goes in single quotes, and a name that ",
                             "starts with a digit in double quotes");
    }
  } else if (IsWordPart(first)) {
    token.kind = TokenKind::kWord;
    length = SkipWhile(rest, 0, IsWordPart);
  } else {
    token.kind = TokenKind::kSymbol;
    for (const std::string_view pair : {"<=", ">=", "<>", "!=", "==", "::"}) {
      if (rest.starts_with(pair)) length = 2;
    }
  }
  token.text = rest.substr(0, length);
  rest.remove_prefix(length);
  return Status::OK();
}

}  // namespace

bool Token::Is(std::string_view spelling) const {
  return (kind == TokenKind::kWord || kind == TokenKind::kSymbol) &&
         text.size() == spelling.size() && AsciiLower(text) == spelling;
}

Result<std::vector<Token>> Tokenize(std::string_view text) {
  arrow::util::InitializeUTF8();
  if (!arrow::util::ValidateUTF8(text)) return Status::Invalid("the filter is not valid UTF-8");
  std::vector<Token> tokens;
  for (std::string_view rest = text;;) {
    SkipBlanksAndComments(rest);
    Token& token = tokens.emplace_back(Token{.offset = text.size() - rest.size()});
    if (rest.empty()) return tokens;
    const Status status = TakeToken(rest, token);
    if (!status.ok()) return PointAt(text, token.offset, status);
  }
}

bool TakeQuoted(std::string_view& rest, std::string& contents) {
  const char quote = rest.front();
  for (;;) {
    const size_t end = rest.find(quote, 1);
    if (end == std::string_view::npos) return false;
    contents += rest.substr(1, end - 1);
    rest.remove_prefix(end + 1);
    if (!rest.starts_with(quote)) return true;
    contents += quote;
  }
}

std::string Quote(std::string_view contents, char quote) {
  std::string text(1, quote);
  for (const char c : contents) text.append(c == quote ? 2 : 1, c);
  return text + quote;
}

bool IsWord(std::string_view text) {
  return !text.empty() && !IsDigit(text.front()) && std::ranges::all_of(text, IsWordPart);
}

bool IsNumber(std::string_view text) {
  return StartsNumber(text) && NumberLength(text) == text.size();
}

std::string Shortened(std::string_view text) {
  const size_t end = SkipWhile(text, 2 * kContextBytes, ContinuesCharacter);
  return std::string(text.substr(0, end)) + (end < text.size() ? "..." : "");
}

size_t CountCharacters(std::string_view text) {
  return text.size() - static_cast<size_t>(std::ranges::count_if(text, ContinuesCharacter));
}

Status PointAt(std::string_view text, size_t offset, const Status& failure) {
  const size_t first =
      SkipWhile(text, offset - std::min(offset, kContextBytes), ContinuesCharacter);
  const size_t last =
      SkipWhile(text, std::min(text.size(), offset + kContextBytes), ContinuesCharacter);
  std::string shown = first > 0 ? "..." : "";
  const size_t indent = shown.size() + CountCharacters(text.substr(first, offset - first));
  shown += text.substr(first, last - first);
  if (last < text.size()) shown += "...";
  std::ranges::replace_if(shown, [](char c) { return static_cast<uint8_t>(c) < ' '; }, ' ');
  return failure.WithMessage("filter, at character ", CountCharacters(text.substr(0, offset)) + 1,
                             ": ", failure.message(), "\n  ", shown, "\n  ",
                             std::string(indent, ' '), "^");
}

}  // namespace calve::expr
