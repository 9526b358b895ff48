#pragma once

#include <duckdb/function/table_function.hpp>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sql/tables.h"
#include "sql/top_hints.h"

namespace calve::sql {

class LentTest;

inline constexpr const char* kScanFunction = "calve_scan";
inline constexpr const char* kInspectFunction = "calve_inspect";
inline constexpr const char* kOrderedSetting = "calve_ordered";

/// One mention of a table in a query. It is run any number of times, each a separate execution.
struct BoundScan final : duckdb::TableFunctionData {
  /// `name` is as `calve_scan` takes it. Blocks, and fails by exception.
  BoundScan(duckdb::ClientContext& context, std::string name, Travel travel);

  duckdb::unique_ptr<duckdb::FunctionData> Copy() const override {
    return duckdb::make_uniq<BoundScan>(*this);
  }
  /// A prepared statement is bound anew for each run, and so sees the table as it is then.
  bool SupportStatementCache() const override { return false; }

  std::string ShownName() const { return source->loan ? source->table.metadata_location() : name; }

  /// Gives `function` what depends on this scan.
  void Fit(duckdb::BaseTableFunction& function) const;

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

  std::string name;
  Travel travel;
  std::shared_ptr<const Source> source;
  ReadOptions read;
  /// Null unless it was found in an attached catalog.
  std::shared_ptr<duckdb::TableCatalogEntry> entry;

  // Found in the final plan, above the scan. DuckDB still applies them there.
  std::vector<Expression> conditions;
  std::vector<std::shared_ptr<LentTest>> tests;
  /// Each `ColumnPath` that the query takes from the scan.
  std::set<std::vector<std::string>> used_paths;
  /// How many rows are enough, of those that pass the filters which DuckDB gave the scan.
  std::optional<int64_t> limit;
  /// Whether the query may have little use for the rest of the table after its first rows.
  bool may_end_early = false;
  /// Whether DuckDB puts its rows back in order, or has no use for their order.
  bool order_is_restored = false;
  TopHint top;
};

/// Null unless `node` is the scan of a table.
BoundScan* ScanOf(duckdb::LogicalOperator& node);

/// Adds an execution's figures to what EXPLAIN ANALYZE shows.
void ReportScan(const Metrics& metrics, const Expression& filter,
                duckdb::TableFunctionGetMetricsInput& input);

/// `calve_scan`, without a way to bind it.
duckdb::TableFunction ScanFunction();

/// The metadata columns, which come only when they are named.
duckdb::virtual_column_map_t VirtualColumns(const Source& source);

/// How this connection reads, on DuckDB's threads. `loan` may be null.
ReadOptions ReadOptionsOf(duckdb::ClientContext& context, const SqlLoan* loan);

/// Sets the callbacks by which DuckDB runs a `BoundScan`. Each run is one reader, from which
/// DuckDB's threads pull, and so decode, for themselves.
void SetExecutionCallbacks(duckdb::TableFunction& function);

/// Adds a last step to DuckDB's optimiser. It tells each scan of what stands above it and DuckDB
/// does not push into a table function: limits, null tests, conditions on several columns, the
/// range of a join's keys. Coming last, it cannot be undone by a step that copies or merges parts
/// of the plan.
void RegisterPlanHints(duckdb::DBConfig& config);

}  // namespace calve::sql
