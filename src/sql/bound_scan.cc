#include "sql/bound_scan.h"

#include <arrow/type.h>

#include <duckdb/common/serializer/deserializer.hpp>
#include <duckdb/common/serializer/serializer.hpp>
#include <duckdb/main/client_context.hpp>
#include <duckdb/parallel/task_scheduler.hpp>
#include <duckdb/planner/operator/logical_get.hpp>

#include "sql/client.h"
#include "sql/errors.h"
#include "sql/types.h"

namespace calve::sql {
namespace {

using duckdb::ClientContext;
using duckdb::FunctionData;
using duckdb::optional_ptr;
using duckdb::unique_ptr;

// This is all that DuckDB hears of the manifests. It would take bounds, a lack of nulls or a most
// number of rows as guarantees, and manifests can be wrong about each.
unique_ptr<duckdb::NodeStatistics> EstimateRows(ClientContext& context, const FunctionData* bound) {
  const auto& likely_size = bound->Cast<BoundScan>().source->likely_size;
  const int64_t rows = Client::Of(context).Await(context, likely_size).rows.value_or(-1);
  return rows < 0 ? nullptr : duckdb::make_uniq<duckdb::NodeStatistics>(rows);
}

// The optimiser copies plans by these two, and takes scans that write the same for the same.
void WriteScan(duckdb::Serializer& out, optional_ptr<FunctionData> bound,
               const duckdb::BoundTableFunction& /*function*/) {
  const auto& scan = bound->Cast<BoundScan>();
  out.WriteProperty(100, "name", scan.name);
  out.WriteProperty(101, "snapshot", scan.travel.snapshot_id);
  out.WriteProperty(102, "ref", scan.travel.ref);
  out.WriteProperty(103, "as_of", scan.travel.as_of);
  out.WriteProperty(104, "timezone", scan.travel.timezone);
  out.WriteProperty(110, "since_snapshot", scan.travel.since_snapshot_id);
  out.WriteProperty(111, "since_ref", scan.travel.since_ref);
  out.WriteProperty(112, "skip_overwrites", scan.travel.skip_overwrites);
}

unique_ptr<FunctionData> ReadScan(duckdb::Deserializer& in, duckdb::BoundTableFunction& function) {
  const auto name = in.ReadProperty<std::string>(100, "name");
  Travel travel;
  in.ReadProperty(101, "snapshot", travel.snapshot_id);
  in.ReadProperty(102, "ref", travel.ref);
  in.ReadProperty(103, "as_of", travel.as_of);
  in.ReadProperty(104, "timezone", travel.timezone);
  in.ReadProperty(110, "since_snapshot", travel.since_snapshot_id);
  in.ReadProperty(111, "since_ref", travel.since_ref);
  in.ReadProperty(112, "skip_overwrites", travel.skip_overwrites);
  auto scan = duckdb::make_uniq<BoundScan>(in.Get<ClientContext&>(), name, travel);
  scan->Fit(function);
  return scan;
}

}  // namespace

BoundScan::BoundScan(ClientContext& context, std::string name, Travel travel)
    : name(std::move(name)), travel(std::move(travel)) {
  Client& client = Client::Of(context);
  const Address address = client.Locate(context, this->name);
  source = ValueOrThrow(client.Await(context, client.tables().Choose(address, this->travel)));
  if (source->column_count == 0) throw duckdb::BinderException(this->name + " has no columns");
  read = ReadOptionsOf(context, source->loan.get());
}

void BoundScan::Fit(duckdb::BaseTableFunction& function) const {
  if (read.ordered) return;
  function.order_preservation_type = duckdb::OrderPreservationType::NO_ORDER;
  function.get_partition_data = nullptr;
}

BoundScan* ScanOf(duckdb::LogicalOperator& node) {
  if (node.type != duckdb::LogicalOperatorType::LOGICAL_GET) return nullptr;
  return dynamic_cast<BoundScan*>(node.Cast<duckdb::LogicalGet>().bind_data.get());
}

ReadOptions ReadOptionsOf(ClientContext& context, const SqlLoan* loan) {
  ReadOptions options = loan != nullptr ? loan->read : Host::Of(context).read;
  duckdb::Value ordered;
  context.TryGetCurrentSetting(kOrderedSetting, ordered);
  if (ordered == duckdb::Value::BOOLEAN(true)) options.ordered = true;
  if (loan == nullptr) options.ordered = ordered == duckdb::Value::BOOLEAN(true);
  const auto threads =
      static_cast<int>(duckdb::TaskScheduler::GetScheduler(context).NumberOfThreads());
  options.threads =
      loan != nullptr && options.threads > 0 ? std::min(options.threads, threads) : threads;
  // To keep an order, DuckDB may hold back all of its threads but one.
  options.callers_decode = !options.ordered;
  options.compact_arrays = true;
  return options;
}

duckdb::virtual_column_map_t VirtualColumns(const Source& source) {
  duckdb::virtual_column_map_t columns;
  columns.emplace(duckdb::COLUMN_IDENTIFIER_EMPTY,
                  duckdb::TableColumn("", duckdb::LogicalType::BOOLEAN));
  for (size_t i = source.column_count; i < source.fields.size(); ++i) {
    const arrow::Field& field = *source.fields[i];
    columns.emplace(duckdb::VIRTUAL_COLUMN_START + i - source.column_count,
                    duckdb::TableColumn(duckdb::Identifier(field.name()), DuckType(field)));
  }
  return columns;
}

duckdb::TableFunction ScanFunction() {
  duckdb::TableFunction function(kScanFunction, {duckdb::LogicalType::VARCHAR}, nullptr);
  SetExecutionCallbacks(function);
  function.get_virtual_columns = [](ClientContext&, optional_ptr<FunctionData> bound) {
    return VirtualColumns(*bound->Cast<BoundScan>().source);
  };
  function.get_table_entry = [](optional_ptr<const FunctionData> bound) {
    return optional_ptr<duckdb::TableCatalogEntry>(bound->Cast<BoundScan>().entry.get());
  };
  function.cardinality = EstimateRows;
  function.serialize = WriteScan;
  function.deserialize = ReadScan;
  function.to_string = [](duckdb::TableFunctionToStringInput& input) {
    const auto& scan = input.bind_data->Cast<BoundScan>();
    duckdb::InsertionOrderPreservingMap<std::string> lines;
    lines["Table"] = scan.ShownName();
    return lines;
  };
  function.projection_pushdown = function.filter_pushdown = function.filter_prune = true;
  return function;
}

}  // namespace calve::sql
