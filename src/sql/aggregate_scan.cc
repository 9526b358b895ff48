#include "sql/aggregate_scan.h"

#include <arrow/type.h>

#include <duckdb/main/client_context.hpp>

#include "sql/client.h"
#include "sql/date_calls.h"
#include "sql/errors.h"
#include "sql/vectors.h"

namespace calve::sql {
namespace {

class AggregateExecution final : public duckdb::GlobalTableFunctionState {
 public:
  AggregateExecution(duckdb::ClientContext& context, const AggregateScan& bound)
      : executions_(Client::Of(context).executions()),
        threads_(bound.keys.empty() ? 1 : bound.scan.read.threads) {
    const Source& source = *bound.scan.source;
    ScanOptions options = source.options;
    options.filter = bound.filter;
    const Scan scan = ValueOrThrow(source.table.NewScan(options));
    const GroupOptions groups{.keys = bound.keys, .utc_offset = SessionZone(context)};
    reader = ValueOrThrow(bound.keys.empty() ? Aggregate(scan, bound.totals, bound.scan.read)
                                             : CountGroups(scan, groups, bound.scan.read));
    if (source.loan && source.loan->on_read) source.loan->on_read(reader);
    executions_->Add(reader, context);
  }

  ~AggregateExecution() override {
    static_cast<void>(reader->Close());
    executions_->Remove(reader);
  }

  duckdb::idx_t MaxThreads() const override { return threads_; }

  std::shared_ptr<Reader> reader;

 private:
  const std::shared_ptr<Executions> executions_;
  const duckdb::idx_t threads_;
};

struct AggregatePuller final : duckdb::LocalTableFunctionState {
  explicit AggregatePuller(Reader& reader) : chunks(reader) {}

  ChunkFiller chunks;
};

}  // namespace

duckdb::TableFunction AggregateScanFunction() {
  duckdb::TableFunction function(kScanFunction, {duckdb::LogicalType::VARCHAR}, nullptr);
  function.init_global = [](duckdb::ClientContext& context, duckdb::TableFunctionInitInput& input)
      -> duckdb::unique_ptr<duckdb::GlobalTableFunctionState> {
    return duckdb::make_uniq<AggregateExecution>(context, input.bind_data->Cast<AggregateScan>());
  };
  function.init_local = [](duckdb::ExecutionContext&, duckdb::TableFunctionInitInput&,
                           duckdb::GlobalTableFunctionState* execution)
      -> duckdb::unique_ptr<duckdb::LocalTableFunctionState> {
    return duckdb::make_uniq<AggregatePuller>(*execution->Cast<AggregateExecution>().reader);
  };
  function.function = [](duckdb::ClientContext&, duckdb::TableFunctionInput& input,
                         duckdb::DataChunk& out) {
    input.local_state->Cast<AggregatePuller>().chunks.Fill(out);
  };
  function.get_metrics = [](duckdb::TableFunctionGetMetricsInput& input) {
    ReportScan(input.global_state->Cast<AggregateExecution>().reader->metrics(),
               input.bind_data->Cast<AggregateScan>().filter, input);
  };
  function.to_string = [](duckdb::TableFunctionToStringInput& input) {
    const auto& bound = input.bind_data->Cast<AggregateScan>();
    duckdb::InsertionOrderPreservingMap<std::string> lines;
    lines["Table"] = bound.scan.ShownName();
    if (!bound.filter.empty()) lines["Scan Filter"] = bound.filter.ToString();
    return lines;
  };
  function.projection_pushdown = true;
  function.verify_serialization = false;
  function.order_preservation_type = duckdb::OrderPreservationType::NO_ORDER;
  return function;
}

}  // namespace calve::sql
