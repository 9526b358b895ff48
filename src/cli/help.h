#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/command.h"

namespace calve::cli {

std::string ProgramHelp(const std::vector<Description>& commands);
std::string CommandHelp(const Description& command);

/// "; did you mean X?" for the choice nearest to `word`; empty where none is near.
std::string Suggestion(std::string_view word, const std::vector<std::string>& choices);

}  // namespace calve::cli
