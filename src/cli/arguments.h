#pragma once

#include <arrow/result.h>

#include <string>
#include <vector>

#include "cli/command.h"

namespace calve::cli {

enum class Request { kRun, kHelp };

/// Hands the words after a command's name to its options.
arrow::Result<Request> ParseArguments(const Description& command,
                                      const std::vector<std::string>& words);

}  // namespace calve::cli
