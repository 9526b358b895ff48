#pragma once

#include <cstddef>
#include <string_view>

#include "output/text_buffer.h"

// Makes any bytes safe for where they are going. Thread-safe.
namespace calve::output {

/// With its quotes. Whatever a terminal could act on is escaped, and each byte that is not UTF-8
/// becomes U+FFFD.
void AppendJsonString(std::string_view text, TextBuffer& out);

/// As `calve::Printable`.
void AppendPrintable(std::string_view text, TextBuffer& out);

/// Quoted where RFC 4180 needs it, and where it is empty, since an empty field means null.
void AppendCsvField(std::string_view text, TextBuffer& out);

struct Fitted {
  size_t bytes;
  size_t width;
};

/// The longest start of printable `text` that takes at most `max_width` terminal columns.
Fitted FitWidth(std::string_view text, size_t max_width);

}  // namespace calve::output
