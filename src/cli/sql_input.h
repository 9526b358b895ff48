#pragma once

#include <arrow/result.h>

#include <functional>
#include <stop_token>
#include <string>

#include "calve/sql.h"
#include "cli/supervisor.h"

// The two ways in which statements come from standard input. Each blocks until that ends.
namespace calve::cli {

/// Runs some statements, and says whether there were any. Once stopped, it cancels each result.
using RunStatements =
    std::function<arrow::Result<bool>(const std::string&, const std::stop_token&)>;

/// Runs each as soon as it is whole, up to the first failure.
Status RunPiped(const SqlSession& session, const RunStatements& run);

/// For a person at a terminal. Neither a statement's failure nor Ctrl-C ends it.
Status RunShell(SqlSession& session, const RunStatements& run, Supervisor& supervisor);

}  // namespace calve::cli
