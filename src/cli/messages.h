#pragma once

#include <arrow/status.h>

#include <string>
#include <string_view>

namespace calve::cli {

/// The same failure, marked as the caller's misuse of the command line: exit status 2.
arrow::Status Misuse(const arrow::Status& status);
bool IsMisuse(const arrow::Status& status);

/// Each line made safe for a terminal and ended; all but the first start with `indent`.
std::string PrintableLines(std::string_view text, std::string_view indent);

/// The same, with the options that the library names spelled as their flags.
arrow::Status WithFlags(const arrow::Status& status);

}  // namespace calve::cli
