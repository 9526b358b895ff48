#include "sql/reader_rows.h"

#include <arrow/type.h>

#include <algorithm>

#include "sql/errors.h"

namespace calve::sql {

ReaderRows::ReaderRows(std::shared_ptr<arrow::RecordBatchReader> reader,
                       std::shared_ptr<Executions> executions)
    : reader_(std::move(reader)), executions_(std::move(executions)) {
  const auto schema = reader_->schema();
  for (const auto& field : schema->fields()) converters_.emplace_back(*field, *field);
  if (const auto execution = std::dynamic_pointer_cast<Reader>(reader_))
    executions_->Add(execution);
}

ReaderRows::~ReaderRows() {
  if (const auto execution = std::dynamic_pointer_cast<Reader>(reader_))
    executions_->Remove(execution);
}

void ReaderRows::Pull(duckdb::ClientContext& /*context*/, duckdb::TableFunctionInput& input,
                      duckdb::DataChunk& out) {
  input.global_state->Cast<ReaderRows>().Fill(out);
}

void ReaderRows::Fill(duckdb::DataChunk& out) {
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

}  // namespace calve::sql
