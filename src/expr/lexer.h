#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace calve::expr {

struct Token {
  enum class Kind : uint8_t { kEnd, kWord, kQuotedName, kString, kNumber, kSymbol };

  Kind kind = Kind::kEnd;
  /// Without its quotes, if it had any.
  std::string text;
  /// In bytes from the start of the filter.
  size_t offset = 0;

  /// Whether this is that symbol, or that lower-case word in any case and without quotes.
  bool Is(std::string_view spelling) const;
};

/// The last token is kEnd.
Result<std::vector<Token>> Tokenize(std::string_view text);

/// Takes quoted text, in which a doubled quote stands for one, off the front of `rest`. False where
/// the quote is never closed.
bool TakeQuoted(std::string_view& rest, std::string& contents);

/// The inverse of `TakeQuoted`.
std::string Quote(std::string_view contents, char quote);

/// Whether all of `text` would be one kWord.
bool IsWord(std::string_view text);

/// Whether all of `text` would be one kNumber.
bool IsNumber(std::string_view text);

/// The start of a long text, for a message.
std::string Shortened(std::string_view text);

/// Of UTF-8.
size_t CountCharacters(std::string_view text);

/// The same failure, followed by the part of `text` around `offset` and a mark under that place.
Status PointAt(std::string_view text, size_t offset, const Status& failure);

}  // namespace calve::expr
