#pragma once

#include <arrow/result.h>

#include <string>

namespace calve::cli {

/// All of a local file, less any byte order mark. The path `-` is standard input.
arrow::Result<std::string> ReadText(const std::string& path);

}  // namespace calve::cli
