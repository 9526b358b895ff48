#pragma once

// Arrow and DuckDB each define the C data interface, unless the other has.
#include <arrow/c/abi.h>
#include <arrow/record_batch.h>

#include <duckdb/function/table/arrow/arrow_duck_schema.hpp>
#include <duckdb/main/client_context.hpp>
#include <memory>
#include <string>
#include <unordered_map>

namespace calve::sql {

/// Turns the chunks of one result into batches. A type whose values Arrow would lose or garble
/// becomes text, and a single such value is an error. For one thread at a time, while the context
/// lives. Fails by exception.
class ArrowExport {
 public:
  ArrowExport(duckdb::ClientContext& context, const duckdb::vector<duckdb::LogicalType>& types,
              duckdb::vector<duckdb::Identifier> names);

  /// Outlives the context.
  const std::shared_ptr<arrow::Schema>& schema() const { return schema_; }

  std::shared_ptr<arrow::RecordBatch> Convert(duckdb::DataChunk& chunk) const;

 private:
  duckdb::ClientContext& context_;
  duckdb::ClientProperties properties_;
  const duckdb::vector<duckdb::LogicalType> types_;
  const std::unordered_map<duckdb::idx_t, const duckdb::shared_ptr<duckdb::ArrowTypeExtensionData>>
      extensions_;
  std::shared_ptr<arrow::Schema> schema_;
};

}  // namespace calve::sql
