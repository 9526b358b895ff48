#include "sql/functions.h"

#include <arrow/type.h>

#include <duckdb/main/client_context.hpp>
#include <duckdb/main/extension/extension_loader.hpp>

#include "calve/check.h"
#include "calve/inspect.h"
#include "sql/bound_scan.h"
#include "sql/changes_arguments.h"
#include "sql/errors.h"
#include "sql/reader_rows.h"
#include "sql/scan_execution.h"
#include "sql/types.h"

namespace calve::sql {
namespace {

using duckdb::ClientContext;
using duckdb::FunctionData;
using duckdb::LogicalType;
using duckdb::TableFunctionBindInput;
using duckdb::unique_ptr;
using Types = duckdb::vector<LogicalType>;
using Names = duckdb::vector<std::string>;

struct HostInfo final : duckdb::TableFunctionInfo {
  explicit HostInfo(Host& lent) : host(lent) {}

  Host& host;
};

void RefuseNulls(const TableFunctionBindInput& input) {
  const auto is_null = [](const duckdb::Value& value) { return value.IsNull(); };
  if (std::ranges::any_of(input.inputs, is_null) ||
      std::ranges::any_of(input.named_parameters, is_null,
                          [](const auto& named) { return named.second; })) {
    throw duckdb::BinderException("no argument of " + input.table_function.name + " may be NULL");
  }
}

Travel TravelOf(ClientContext& context, const TableFunctionBindInput& input) {
  RefuseNulls(input);
  Travel travel;
  for (const auto& [name, value] : input.named_parameters) {
    if (duckdb::StringUtil::CIEquals(name, "snapshot")) {
      travel.snapshot_id = value.GetValue<int64_t>();
    } else if (duckdb::StringUtil::CIEquals(name, "ref")) {
      travel.ref = value.ToString();
    } else {
      travel.as_of = value.ToString();
      travel.timezone = FromDuckZone(context.GetClientProperties().time_zone);
    }
  }
  return travel;
}

void Describe(const arrow::FieldVector& fields, Types& types, Names& names) {
  names = DuckNames(fields);
  for (const auto& field : fields) types.push_back(DuckType(*field));
}

unique_ptr<FunctionData> BindScan(ClientContext& context, TableFunctionBindInput& input,
                                  Types& types, Names& names) {
  const Travel travel = TravelOf(context, input);
  auto scan = duckdb::make_uniq<BoundScan>();
  scan->host = &input.info->Cast<HostInfo>().host;
  scan->name = input.inputs[0].ToString();
  scan->source = ValueOrThrow(scan->host->tables.Choose(scan->name, travel).get());
  arrow::FieldVector columns = scan->source->fields;
  columns.resize(scan->source->column_count);
  if (columns.empty()) throw duckdb::BinderException(scan->name + " has no columns");
  Describe(columns, types, names);
  return scan;
}

duckdb::virtual_column_map_t MetadataColumns(ClientContext& /*context*/,
                                             duckdb::optional_ptr<FunctionData> bound) {
  const Source& source = *bound->Cast<BoundScan>().source;
  duckdb::virtual_column_map_t columns;
  columns.emplace(duckdb::COLUMN_IDENTIFIER_EMPTY, duckdb::TableColumn("", LogicalType::BOOLEAN));
  for (size_t i = source.column_count; i < source.fields.size(); ++i) {
    columns.emplace(duckdb::VIRTUAL_COLUMN_START + i - source.column_count,
                    duckdb::TableColumn(source.fields[i]->name(), DuckType(*source.fields[i])));
  }
  return columns;
}

// This is all that DuckDB hears of the manifests. It would take bounds, a lack of nulls or a most
// number of rows as guarantees, and manifests can be wrong about each.
unique_ptr<duckdb::NodeStatistics> EstimateRows(ClientContext& /*context*/,
                                                const FunctionData* bound) {
  const int64_t rows = bound->Cast<BoundScan>().source->likely_rows.get().value_or(-1);
  return rows < 0 ? nullptr : duckdb::make_uniq<duckdb::NodeStatistics>(rows);
}

duckdb::TableFunction ScanFunction(bool ordered) {
  duckdb::TableFunction function(kScanFunction, {LogicalType::VARCHAR}, nullptr, BindScan);
  SetExecutionCallbacks(function);
  function.get_virtual_columns = MetadataColumns;
  function.cardinality = EstimateRows;
  function.to_string = [](duckdb::TableFunctionToStringInput& input) {
    duckdb::InsertionOrderPreservingMap<std::string> lines;
    lines["Table"] = input.bind_data->Cast<BoundScan>().name;
    return lines;
  };
  function.projection_pushdown = function.filter_pushdown = function.filter_prune = true;
  if (!ordered) function.order_preservation_type = duckdb::OrderPreservationType::NO_ORDER;
  return function;
}

struct BoundInspection final : duckdb::TableFunctionData {
  BoundInspection(const Host& lent, Table opened, std::string which, const Travel& travel)
      : host(lent),
        table(std::move(opened)),
        name(std::move(which)),
        options{travel.snapshot_id, travel.ref, travel.as_of, travel.timezone} {}

  bool SupportStatementCache() const override { return false; }
  auto Read() const { return ValueOrThrow(Inspect(table, name, options)); }

  const Host& host;
  Table table;
  std::string name;
  InspectOptions options;
};

unique_ptr<FunctionData> BindInspection(ClientContext& context, TableFunctionBindInput& input,
                                        Types& types, Names& names) {
  const Travel travel = TravelOf(context, input);
  Host& host = input.info->Cast<HostInfo>().host;
  auto bound = duckdb::make_uniq<BoundInspection>(
      host, ValueOrThrow(host.tables.Open(input.inputs[0].ToString()).get()),
      duckdb::StringUtil::Lower(input.inputs[1].ToString()), travel);
  Describe(bound->Read()->schema()->fields(), types, names);
  return bound;
}

duckdb::TableFunction InspectFunction() {
  return {kInspectFunction,
          {LogicalType::VARCHAR, LogicalType::VARCHAR},
          ReaderRows::Pull,
          BindInspection,
          ReaderRows::Start<BoundInspection>};
}

struct BoundCheck final : duckdb::TableFunctionData {
  BoundCheck(const Host& lent, Table opened, const Travel& travel)
      : host(lent),
        table(std::move(opened)),
        options{travel.snapshot_id, travel.ref, travel.as_of, travel.timezone,
                lent.tables.prunes()} {}

  bool SupportStatementCache() const override { return false; }
  auto Read() const { return ValueOrThrow(Check(table, options, host.read)); }

  const Host& host;
  Table table;
  CheckOptions options;
};

unique_ptr<FunctionData> BindCheck(ClientContext& context, TableFunctionBindInput& input,
                                   Types& types, Names& names) {
  const Travel travel = TravelOf(context, input);
  Host& host = input.info->Cast<HostInfo>().host;
  auto bound = duckdb::make_uniq<BoundCheck>(
      host, ValueOrThrow(host.tables.Open(input.inputs[0].ToString()).get()), travel);
  Describe(bound->Read()->schema()->fields(), types, names);
  return bound;
}

duckdb::TableFunction CheckFunction() {
  return {"calve_check",
          {LogicalType::VARCHAR},
          ReaderRows::Pull,
          BindCheck,
          ReaderRows::Start<BoundCheck>};
}

struct BoundChanges final : duckdb::TableFunctionData {
  BoundChanges(const Host& lent, Changes made) : host(lent), changes(std::move(made)) {}

  bool SupportStatementCache() const override { return false; }
  auto Read() const { return ValueOrThrow(changes.Read(host.read)); }

  const Host& host;
  Changes changes;
};

// Nothing is pushed down: fewer columns would be another comparison, with other rows.
unique_ptr<FunctionData> BindChanges(ClientContext& context, TableFunctionBindInput& input,
                                     Types& types, Names& names) {
  RefuseNulls(input);
  Host& host = input.info->Cast<HostInfo>().host;
  ChangesOptions options = ChangesOptionsOf(input.named_parameters);
  options.timezone = FromDuckZone(context.GetClientProperties().time_zone);
  options.prune = host.tables.prunes();
  const Table table = ValueOrThrow(host.tables.Open(input.inputs[0].ToString()).get());
  auto bound = duckdb::make_uniq<BoundChanges>(host, ValueOrThrow(Changes::Make(table, options)));
  Describe(bound->changes.schema()->fields(), types, names);
  return bound;
}

duckdb::TableFunction ChangesFunction(Host& host) {
  duckdb::TableFunction function("calve_changes", {LogicalType::VARCHAR}, ReaderRows::Pull,
                                 BindChanges, ReaderRows::Start<BoundChanges>);
  function.named_parameters = ChangesParameters();
  function.function_info = duckdb::make_shared_ptr<HostInfo>(host);
  return function;
}

}  // namespace

void RegisterFunctions(duckdb::DatabaseInstance& database, Host& host) {
  duckdb::ExtensionLoader loader(database, "calve");
  for (duckdb::TableFunction function :
       {ScanFunction(host.read.ordered), InspectFunction(), CheckFunction()}) {
    function.named_parameters = {{"snapshot", LogicalType::BIGINT},
                                 {"ref", LogicalType::VARCHAR},
                                 {"as_of", LogicalType::ANY}};
    function.function_info = duckdb::make_shared_ptr<HostInfo>(host);
    loader.RegisterFunction(std::move(function));
  }
  loader.RegisterFunction(ChangesFunction(host));
}

}  // namespace calve::sql
