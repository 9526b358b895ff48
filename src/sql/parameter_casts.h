#pragma once

#include <duckdb/common/identifier.hpp>
#include <duckdb/planner/expression/bound_parameter_data.hpp>

namespace duckdb {
class ClientContext;
struct DBConfig;
}  // namespace duckdb

namespace calve::sql {

using ParameterValues = duckdb::identifier_map_t<duckdb::BoundParameterData>;

/// Has a statement fail if it would round a noted parameter's text to an integer or a decimal.
void RefuseRoundedParameters(duckdb::DBConfig& config);

/// Those of the connection's next statement.
void NoteParameters(duckdb::ClientContext& context, const ParameterValues& values);

}  // namespace calve::sql
