#pragma once

#include <memory>
#include <string>

#include "calve/sql.h"

namespace calve::sql {

/// Null unless `name` is one that `calve_lend_to_sql` gave, and the loan still lives. Thread-safe.
std::shared_ptr<const SqlLoan> FindLoan(const std::string& name);

}  // namespace calve::sql
