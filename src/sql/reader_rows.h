#pragma once

#include <arrow/record_batch.h>

#include <duckdb/function/table_function.hpp>
#include <memory>
#include <vector>

#include "sql/executions.h"
#include "sql/vectors.h"

namespace calve::sql {

/// Hands all of a reader's rows to DuckDB, on one thread. `Start` and `Pull` are the callbacks of a
/// table function.
class ReaderRows final : public duckdb::GlobalTableFunctionState {
 public:
  /// A `calve::Reader` joins `executions`, so that the statement can cancel and measure it.
  ReaderRows(std::shared_ptr<arrow::RecordBatchReader> reader,
             std::shared_ptr<Executions> executions);
  ~ReaderRows() override;

  /// `Bound` is the function's bind data, with a `Read()` and a `host`.
  template <typename Bound>
  static duckdb::unique_ptr<duckdb::GlobalTableFunctionState> Start(
      duckdb::ClientContext& /*context*/, duckdb::TableFunctionInitInput& input) {
    const auto& bound = input.bind_data->Cast<Bound>();
    return duckdb::make_uniq<ReaderRows>(bound.Read(), bound.host.executions);
  }
  static void Pull(duckdb::ClientContext& context, duckdb::TableFunctionInput& input,
                   duckdb::DataChunk& out);

 private:
  void Fill(duckdb::DataChunk& out);

  const std::shared_ptr<arrow::RecordBatchReader> reader_;
  const std::shared_ptr<Executions> executions_;
  std::vector<ColumnConverter> converters_;
  std::shared_ptr<arrow::RecordBatch> batch_;
  int64_t start_ = 0;
};

}  // namespace calve::sql
