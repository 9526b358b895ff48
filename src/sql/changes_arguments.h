#pragma once

#include <duckdb/common/named_parameter_map.hpp>

#include "calve/changes.h"

namespace calve::sql {

/// The named parameters of `calve_changes`.
duckdb::named_parameter_type_map_t ChangesParameters();

/// None of the arguments is NULL. Throws where one is missing or has the wrong type.
ChangesOptions ChangesOptionsOf(const duckdb::named_parameter_map_t& arguments);

}  // namespace calve::sql
