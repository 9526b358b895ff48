#include <arrow/type.h>

#include <algorithm>
#include <duckdb/common/exception/binder_exception.hpp>
#include <duckdb/main/client_context.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <functional>

#include "calve/changes.h"
#include "calve/check.h"
#include "calve/inspect.h"
#include "sql/bound_scan.h"
#include "sql/errors.h"
#include "sql/types.h"
#include "sql/vectors.h"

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
  if (!ordered) {
    function.order_preservation_type = duckdb::OrderPreservationType::NO_ORDER;
    function.get_partition_data = nullptr;
  }
  return function;
}

// A function that gives all of a reader's rows, with nothing pushed down.
struct BoundReader final : duckdb::TableFunctionData {
  using Read = std::function<arrow::Result<std::shared_ptr<arrow::RecordBatchReader>>()>;

  BoundReader(const Host& lent, Read start) : host(lent), read(std::move(start)) {}

  bool SupportStatementCache() const override { return false; }

  const Host& host;
  const Read read;
};

// One run of a `BoundReader`, on one thread.
class ReaderRows final : public duckdb::GlobalTableFunctionState {
 public:
  explicit ReaderRows(const BoundReader& bound)
      : reader_(ValueOrThrow(bound.read())), executions_(bound.host.executions) {
    const auto schema = reader_->schema();
    for (const auto& field : schema->fields()) converters_.emplace_back(*field, *field);
    // So that the statement can cancel and measure it.
    if (const auto ours = std::dynamic_pointer_cast<Reader>(reader_)) executions_->Add(ours);
  }

  ~ReaderRows() override {
    if (const auto ours = std::dynamic_pointer_cast<Reader>(reader_)) executions_->Remove(ours);
  }

  void Fill(duckdb::DataChunk& out) {
    while (batch_ == nullptr || start_ == batch_->num_rows()) {
      batch_ = ValueOrThrow(reader_->Next());
      start_ = 0;
      if (batch_ == nullptr) return;
    }
    const int64_t count = std::min<int64_t>(STANDARD_VECTOR_SIZE, batch_->num_rows() - start_);
    for (size_t i = 0; i < converters_.size(); ++i) {
      converters_[i].Convert(batch_->column_data()[i], start_, count, out.data[i]);
    }
    out.SetCardinality(count);
    start_ += count;
  }

 private:
  const std::shared_ptr<arrow::RecordBatchReader> reader_;
  const std::shared_ptr<Executions> executions_;
  std::vector<ColumnConverter> converters_;
  std::shared_ptr<arrow::RecordBatch> batch_;
  int64_t start_ = 0;
};

duckdb::TableFunction ReaderFunction(const char* name, const Types& arguments,
                                     duckdb::table_function_bind_t bind) {
  duckdb::TableFunction function(name, arguments, nullptr, bind);
  function.init_global =
      [](ClientContext&,
         duckdb::TableFunctionInitInput& input) -> unique_ptr<duckdb::GlobalTableFunctionState> {
    return duckdb::make_uniq<ReaderRows>(input.bind_data->Cast<BoundReader>());
  };
  function.function = [](ClientContext&, duckdb::TableFunctionInput& input,
                         duckdb::DataChunk& out) {
    input.global_state->Cast<ReaderRows>().Fill(out);
  };
  return function;
}

unique_ptr<FunctionData> BindInspection(ClientContext& context, TableFunctionBindInput& input,
                                        Types& types, Names& names) {
  const Travel travel = TravelOf(context, input);
  Host& host = input.info->Cast<HostInfo>().host;
  const Table table = ValueOrThrow(host.tables.Open(input.inputs[0].ToString()).get());
  const std::string name = duckdb::StringUtil::Lower(input.inputs[1].ToString());
  const InspectOptions options{travel.snapshot_id, travel.ref, travel.as_of, travel.timezone};
  const auto read = [=] { return Inspect(table, name, options); };
  Describe(ValueOrThrow(read())->schema()->fields(), types, names);
  return duckdb::make_uniq<BoundReader>(host, read);
}

unique_ptr<FunctionData> BindCheck(ClientContext& context, TableFunctionBindInput& input,
                                   Types& types, Names& names) {
  const Travel travel = TravelOf(context, input);
  Host& host = input.info->Cast<HostInfo>().host;
  const Table table = ValueOrThrow(host.tables.Open(input.inputs[0].ToString()).get());
  const CheckOptions options{travel.snapshot_id, travel.ref, travel.as_of, travel.timezone,
                             host.tables.prunes()};
  const auto read = [table, options, &host] { return Check(table, options, host.read); };
  Describe(ValueOrThrow(read())->schema()->fields(), types, names);
  return duckdb::make_uniq<BoundReader>(host, read);
}

SnapshotName SnapshotNamedBy(const std::string& parameter, const duckdb::Value& value) {
  if (value.type().IsIntegral()) return value.GetValue<int64_t>();
  if (value.type().id() == duckdb::LogicalTypeId::VARCHAR) return value.ToString();
  throw duckdb::BinderException(parameter + " takes a snapshot's id, or a branch's or tag's name");
}

std::vector<std::string> ColumnsNamedBy(const std::string& parameter, const duckdb::Value& value) {
  const bool is_list = value.type().id() == duckdb::LogicalTypeId::LIST;
  std::vector<std::string> names;
  for (const duckdb::Value& name :
       is_list ? duckdb::ListValue::GetChildren(value) : duckdb::vector<duckdb::Value>{value}) {
    if (name.IsNull() || name.type().id() != duckdb::LogicalTypeId::VARCHAR) {
      throw duckdb::BinderException(parameter + " takes a column's name, or a list of names");
    }
    names.push_back(name.ToString());
  }
  return names;
}

// Nothing is pushed down: fewer columns would be another comparison, with other rows.
unique_ptr<FunctionData> BindChanges(ClientContext& context, TableFunctionBindInput& input,
                                     Types& types, Names& names) {
  RefuseNulls(input);
  Host& host = input.info->Cast<HostInfo>().host;
  ChangesOptions options;
  for (const auto& [given, value] : input.named_parameters) {
    const std::string name = duckdb::StringUtil::Lower(given);
    if (name == "from_snapshot") options.from = SnapshotNamedBy(name, value);
    if (name == "to_snapshot") options.to = SnapshotNamedBy(name, value);
    if (name == "key") options.key = ColumnsNamedBy(name, value);
    if (name == "columns") options.columns = ColumnsNamedBy(name, value);
    if (name == "filter") options.filter = value.ToString();
    if (name == "change_column") options.change_column = value.ToString();
  }
  if (!options.from) throw duckdb::BinderException("calve_changes needs from_snapshot => SNAPSHOT");
  options.timezone = FromDuckZone(context.GetClientProperties().time_zone);
  options.prune = host.tables.prunes();
  const Table table = ValueOrThrow(host.tables.Open(input.inputs[0].ToString()).get());
  const Changes changes = ValueOrThrow(Changes::Make(table, options));
  Describe(changes.schema()->fields(), types, names);
  return duckdb::make_uniq<BoundReader>(host, [changes, &host] { return changes.Read(host.read); });
}

}  // namespace

void RegisterFunctions(duckdb::DatabaseInstance& database, Host& host) {
  using Parameters = duckdb::named_parameter_type_map_t;
  const LogicalType text = LogicalType::VARCHAR;
  const LogicalType any = LogicalType::ANY;
  duckdb::ExtensionLoader loader(database, "calve");
  const auto add = [&](duckdb::TableFunction function, const Parameters& parameters) {
    function.named_parameters = parameters;
    function.function_info = duckdb::make_shared_ptr<HostInfo>(host);
    loader.RegisterFunction(std::move(function));
  };
  const Parameters travel = {{"snapshot", LogicalType::BIGINT}, {"ref", text}, {"as_of", any}};
  const Parameters changes = {{"from_snapshot", any}, {"to_snapshot", any},
                              {"key", any},           {"columns", any},
                              {"filter", text},       {"change_column", text}};
  add(ScanFunction(host.read.ordered), travel);
  add(ReaderFunction(kInspectFunction, {text, text}, BindInspection), travel);
  add(ReaderFunction("calve_check", {text}, BindCheck), travel);
  add(ReaderFunction("calve_changes", {text}, BindChanges), changes);
}

}  // namespace calve::sql
