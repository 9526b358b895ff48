#pragma once

#include <duckdb/function/table_function.hpp>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sql/host.h"

namespace calve::sql {

inline constexpr const char* kScanFunction = "calve_scan";
inline constexpr const char* kInspectFunction = "calve_inspect";

/// One mention of a table in a query. It is run any number of times, each a separate execution.
struct BoundScan final : duckdb::TableFunctionData {
  /// A prepared statement is bound anew for each run, and so sees the table as it is then.
  bool SupportStatementCache() const override { return false; }

  /// The place in the source's fields of one of DuckDB's columns. Unset for the column of no values
  /// that it asks for when it needs only the rows.
  std::optional<size_t> PlaceOf(duckdb::column_t id) const {
    if (id == duckdb::COLUMN_IDENTIFIER_EMPTY) return std::nullopt;
    return duckdb::IsVirtualColumn(id) ? source->column_count + (id - duckdb::VIRTUAL_COLUMN_START)
                                       : id;
  }

  /// In the form that `Translate` takes.
  arrow::FieldVector FieldsOf(const duckdb::vector<duckdb::ColumnIndex>& columns) const {
    arrow::FieldVector fields;
    for (const duckdb::ColumnIndex& column : columns) {
      const std::optional<size_t> place = PlaceOf(column.GetPrimaryIndex());
      fields.push_back(place ? source->fields.at(*place) : nullptr);
    }
    return fields;
  }

  Host* host = nullptr;
  std::string name;
  std::shared_ptr<const Source> source;

  // Found in the final plan, above the scan. DuckDB still applies them there.
  std::vector<Expression> conditions;
  /// How many rows are enough, of those that pass the filters which DuckDB gave the scan.
  std::optional<int64_t> limit;
  /// Whether the query may have little use for the rest of the table after its first rows.
  bool may_end_early = false;
  /// Whether DuckDB puts its rows back in order, or has no use for their order.
  bool order_is_restored = false;
};

/// Sets the callbacks by which DuckDB runs a `BoundScan`. Each run is one reader, from which
/// DuckDB's threads pull, and so decode, for themselves.
void SetExecutionCallbacks(duckdb::TableFunction& function);

/// Adds a last step to DuckDB's optimiser. It tells each scan of what stands right above it and
/// DuckDB does not push into a table function: limits, null tests, conditions on several columns.
/// Coming last, it cannot be undone by a step that copies or merges parts of the plan.
void RegisterPlanHints(duckdb::DBConfig& config);

}  // namespace calve::sql
