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
#include "sql/client.h"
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
using Names = duckdb::vector<duckdb::Identifier>;

void RefuseNulls(const TableFunctionBindInput& input) {
  bool has_null = std::ranges::any_of(input.inputs, &duckdb::Value::IsNull);
  for (const auto& [name, value] : input.named_parameters) has_null |= value.IsNull();
  if (has_null) {
    throw duckdb::BinderException("no argument of " + input.table_function.GetName() +
                                  " may be NULL");
  }
}

Table OpenFirstArgument(ClientContext& context, const TableFunctionBindInput& input) {
  return ValueOrThrow(Client::Of(context).Open(context, input.inputs[0].ToString()));
}

SnapshotName SnapshotNamedBy(const std::string& parameter, const duckdb::Value& value) {
  if (value.type().IsIntegral()) return value.GetValue<int64_t>();
  if (value.type().id() == duckdb::LogicalTypeId::VARCHAR || value.type().IsTemporal()) {
    return value.ToString();
  }
  throw duckdb::BinderException(parameter + " takes a snapshot's id, or a branch's or tag's name");
}

void StartAfter(const SnapshotName& name, Travel& travel) {
  if (const auto* const id = std::get_if<int64_t>(&name)) {
    travel.since_snapshot_id = *id;
  } else {
    travel.since_ref = std::get<std::string>(name);
  }
}

Travel TravelAskedBy(ClientContext& context, const TableFunctionBindInput& input) {
  RefuseNulls(input);
  Travel travel;
  for (const auto& [name, value] : input.named_parameters) {
    if (name == "snapshot") {
      travel.snapshot_id = value.GetValue<int64_t>();
    } else if (name == "ref") {
      travel.ref = value.ToString();
    } else if (name == "since_snapshot") {
      StartAfter(SnapshotNamedBy("since_snapshot", value), travel);
    } else if (name == "skip_overwrites") {
      travel.skip_overwrites = value.GetValue<bool>();
    } else {
      travel.as_of = value.ToString();
      travel.timezone = FromDuckZone(context.GetClientProperties().time_zone);
    }
  }
  if (travel.skip_overwrites && !travel.since_snapshot_id && !travel.since_ref) {
    throw duckdb::BinderException("skip_overwrites needs since_snapshot");
  }
  return travel;
}

ScanOptions LentScan(ClientContext& context, const TableFunctionBindInput& input) {
  const auto loan = Client::Of(context).tables().LoanAt({input.inputs[0].ToString()});
  return loan ? loan->scan : ScanOptions{};
}

// The snapshot that `calve_scan` would read, given the same arguments.
Travel SnapshotMeantBy(ClientContext& context, const TableFunctionBindInput& input) {
  const Travel travel = TravelAskedBy(context, input);
  const ScanOptions lent = LentScan(context, input);
  return travel.is_now() ? Travel{lent.snapshot_id, lent.ref, lent.as_of, lent.timezone} : travel;
}

void RefuseLentPart(ClientContext& context, const TableFunctionBindInput& input) {
  const ScanOptions lent = LentScan(context, input);
  if (lent.columns || !lent.filter.empty() || lent.snapshot_id || lent.ref || lent.as_of ||
      lent.since_snapshot_id || lent.since_ref) {
    throw duckdb::BinderException(
        "calve_changes takes a whole table, and " + input.inputs[0].ToString() +
        " is a scan with a filter, columns or a snapshot: give those as arguments");
  }
}

void Describe(const arrow::FieldVector& fields, Types& types, Names& names) {
  names = DuckNames(fields);
  for (const auto& field : fields) types.push_back(DuckType(*field));
}

unique_ptr<FunctionData> BindScan(ClientContext& context, TableFunctionBindInput& input,
                                  Types& types, Names& names) {
  const Travel travel = TravelAskedBy(context, input);
  auto scan = duckdb::make_uniq<BoundScan>(context, input.inputs[0].ToString(), travel);
  Describe(scan->source->columns(), types, names);
  scan->Fit(input.table_function);
  return scan;
}

// A function that gives all of a reader's rows, with nothing pushed down.
struct BoundReader final : duckdb::TableFunctionData {
  using Read = std::function<arrow::Result<std::shared_ptr<arrow::RecordBatchReader>>()>;

  explicit BoundReader(Read start) : read(std::move(start)) {}

  bool SupportStatementCache() const override { return false; }

  const Read read;
};

// One run of a `BoundReader`, on one thread.
class ReaderRows final : public duckdb::GlobalTableFunctionState {
 public:
  ReaderRows(ClientContext& context, const BoundReader& bound)
      : reader_(ValueOrThrow(bound.read())),
        executions_(Client::Of(context).executions()),
        chunks_(*reader_) {
    // So that the statement can cancel and measure it.
    if (const auto ours = std::dynamic_pointer_cast<Reader>(reader_))
      executions_->Add(ours, context);
  }

  ~ReaderRows() override {
    if (const auto ours = std::dynamic_pointer_cast<Reader>(reader_)) executions_->Remove(ours);
  }

  void Fill(duckdb::DataChunk& out) { chunks_.Fill(out); }

 private:
  const std::shared_ptr<arrow::RecordBatchReader> reader_;
  const std::shared_ptr<Executions> executions_;
  ChunkFiller chunks_;
};

duckdb::TableFunction ReaderFunction(const char* name, const Types& arguments,
                                     duckdb::table_function_bind_t bind) {
  duckdb::TableFunction function(name, arguments, nullptr, bind);
  function.init_global =
      [](ClientContext& context,
         duckdb::TableFunctionInitInput& input) -> unique_ptr<duckdb::GlobalTableFunctionState> {
    return duckdb::make_uniq<ReaderRows>(context, input.bind_data->Cast<BoundReader>());
  };
  function.function = [](ClientContext&, duckdb::TableFunctionInput& input,
                         duckdb::DataChunk& out) {
    input.global_state->Cast<ReaderRows>().Fill(out);
  };
  return function;
}

unique_ptr<FunctionData> BindInspection(ClientContext& context, TableFunctionBindInput& input,
                                        Types& types, Names& names) {
  const Travel travel = SnapshotMeantBy(context, input);
  const Table table = OpenFirstArgument(context, input);
  const std::string name = duckdb::StringUtil::Lower(input.inputs[1].ToString());
  const InspectOptions options{travel.snapshot_id, travel.ref, travel.as_of, travel.timezone};
  const auto read = [=] { return Inspect(table, name, options); };
  Describe(ValueOrThrow(read())->schema()->fields(), types, names);
  return duckdb::make_uniq<BoundReader>(read);
}

unique_ptr<FunctionData> BindCheck(ClientContext& context, TableFunctionBindInput& input,
                                   Types& types, Names& names) {
  const Travel travel = SnapshotMeantBy(context, input);
  const Table table = OpenFirstArgument(context, input);
  const CheckOptions options{travel.snapshot_id, travel.ref, travel.as_of, travel.timezone,
                             Host::Of(context).prune};
  const auto read = [table, options, how = ReadOptionsOf(context, nullptr)] {
    return Check(table, options, how);
  };
  Describe(ValueOrThrow(read())->schema()->fields(), types, names);
  return duckdb::make_uniq<BoundReader>(read);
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
  RefuseLentPart(context, input);
  ChangesOptions options;
  for (const auto& [given, value] : input.named_parameters) {
    const std::string name = duckdb::StringUtil::Lower(given.GetIdentifierName());
    if (name == "from_snapshot") options.from = SnapshotNamedBy(name, value);
    if (name == "to_snapshot") options.to = SnapshotNamedBy(name, value);
    if (name == "by_commit") options.by_commit = value.GetValue<bool>();
    if (name == "key") options.key = ColumnsNamedBy(name, value);
    if (name == "columns") options.columns = ColumnsNamedBy(name, value);
    if (name == "filter") options.filter = value.ToString();
    if (name == "change_column") options.change_column = value.ToString();
  }
  if (!options.from && !options.by_commit) {
    throw duckdb::BinderException("calve_changes needs from_snapshot => SNAPSHOT");
  }
  options.timezone = FromDuckZone(context.GetClientProperties().time_zone);
  options.prune = Host::Of(context).prune;
  const Table table = OpenFirstArgument(context, input);
  const Changes changes = ValueOrThrow(Changes::Make(table, options));
  Describe(changes.schema()->fields(), types, names);
  return duckdb::make_uniq<BoundReader>(
      [changes, how = ReadOptionsOf(context, nullptr)] { return changes.Read(how); });
}

}  // namespace

void RegisterFunctions(duckdb::ExtensionLoader& loader) {
  using Parameters = std::vector<std::pair<const char*, LogicalType>>;
  const LogicalType text = LogicalType::VARCHAR;
  const LogicalType any = LogicalType::ANY;
  const auto add = [&](duckdb::TableFunction function, const Parameters& parameters) {
    function.GetSignature().WithTypedKwargs("options", [&](duckdb::TypedKwargs& options) {
      for (const auto& [name, type] : parameters) options.Add(name, type);
    });
    loader.RegisterFunction(std::move(function));
  };
  const Parameters travel = {{"snapshot", LogicalType::BIGINT}, {"ref", text}, {"as_of", any}};
  const Parameters changes = {{"from_snapshot", any},
                              {"to_snapshot", any},
                              {"key", any},
                              {"columns", any},
                              {"filter", text},
                              {"change_column", text},
                              {"by_commit", LogicalType::BOOLEAN}};
  Parameters range = travel;
  range.insert(range.end(), {{"since_snapshot", any}, {"skip_overwrites", LogicalType::BOOLEAN}});
  duckdb::TableFunction scan = ScanFunction();
  scan.bind = BindScan;
  add(scan, range);
  add(ReaderFunction(kInspectFunction, {text, text}, BindInspection), travel);
  add(ReaderFunction("calve_check", {text}, BindCheck), travel);
  add(ReaderFunction("calve_changes", {text}, BindChanges), changes);
}

}  // namespace calve::sql
