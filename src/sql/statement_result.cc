#include "sql/statement_result.h"

// Arrow and DuckDB each define the C data interface, unless the other has.
#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>

#include <duckdb/common/arrow/arrow_converter.hpp>
#include <duckdb/function/table/arrow/arrow_duck_schema.hpp>
#include <duckdb/main/client_context.hpp>
#include <duckdb/main/connection.hpp>
#include <mutex>

#include "sql/errors.h"

namespace calve::sql {
namespace {

using arrow::Status;
using Clock = std::chrono::steady_clock;

SqlResult::Kind KindOf(const duckdb::PendingQueryResult& pending) {
  if (pending.statement_type == duckdb::StatementType::EXPLAIN_STATEMENT) {
    return SqlResult::Kind::kPlan;
  }
  const bool has_rows = pending.properties.return_type == duckdb::StatementReturnType::QUERY_RESULT;
  return has_rows ? SqlResult::Kind::kRows : SqlResult::Kind::kOutcome;
}

class StatementResult final : public SqlResult {
 public:
  StatementResult(duckdb::ClientContext& context,
                  duckdb::unique_ptr<duckdb::PendingQueryResult> pending,
                  std::shared_ptr<Executions> executions, Clock::time_point started_at)
      : kind_(KindOf(*pending)),
        executions_(std::move(executions)),
        started_at_(started_at),
        properties_(context.GetClientProperties()),
        extensions_(duckdb::ArrowTypeExtensionData::GetExtensionTypes(context, pending->types)),
        pending_(std::move(pending)),
        context_(&context) {
    // Most formats cannot tell two columns of one name apart.
    auto names = pending_->names;
    duckdb::QueryResult::DeduplicateColumns(names);
    ArrowSchema exported;
    duckdb::ArrowConverter::ToArrowSchema(&exported, pending_->types, names, properties_);
    schema_ = ValueOrThrow(arrow::ImportSchema(&exported));
  }

  Kind kind() const override { return kind_; }
  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }

  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    const std::scoped_lock reading(reading_);
    batch->reset();
    if (const std::scoped_lock lock(mutex_); context_ == nullptr || !outcome_.ok()) return outcome_;
    const Status status = Catching([&] { return Fetch().Value(batch); });
    if (*batch == nullptr) return End(status);
    const std::scoped_lock lock(mutex_);
    if (own_.batches++ == 0) own_.time_to_first_batch = Elapsed();
    own_.rows += (*batch)->num_rows();
    return Status::OK();
  }

  Status Close() override {
    const std::scoped_lock reading(reading_);
    if (pending_ || result_) static_cast<void>(End(Status::Invalid("the result is closed")));
    return Status::OK();
  }

  void Cancel() override {
    const std::scoped_lock lock(mutex_);
    if (outcome_.ok()) outcome_ = Status::Cancelled("the statement was cancelled");
    if (context_ != nullptr) context_->Interrupt();
    executions_->Cancel();
  }

  Status Narrow(const std::string& /*filter*/) override { return Status::OK(); }

  Metrics metrics() const override {
    Metrics metrics = executions_->metrics();
    const std::scoped_lock lock(mutex_);
    metrics.rows = own_.rows;
    metrics.batches = own_.batches;
    metrics.time_to_first_batch = own_.time_to_first_batch;
    metrics.time_elapsed = context_ == nullptr ? own_.time_elapsed : Elapsed();
    return metrics;
  }

 private:
  double Elapsed() const {
    return std::chrono::duration<double>(Clock::now() - started_at_).count();
  }

  arrow::Result<std::shared_ptr<arrow::RecordBatch>> Fetch() {
    if (!result_) result_ = pending_->Execute();
    const auto chunk = result_->HasError() ? nullptr : result_->Fetch();
    if (result_->HasError()) return ToStatus(result_->GetErrorObject());
    if (!chunk || chunk->size() == 0) return nullptr;
    ArrowArray exported;
    duckdb::ArrowConverter::ToArrowArray(*chunk, &exported, properties_, extensions_);
    return arrow::ImportRecordBatch(&exported, schema_);
  }

  Status End(const Status& status) {
    executions_->Cancel();
    result_.reset();
    pending_.reset();
    const std::scoped_lock lock(mutex_);
    own_.time_elapsed = Elapsed();
    context_ = nullptr;
    if (outcome_.ok()) outcome_ = status;
    return outcome_;
  }

  const Kind kind_;
  const std::shared_ptr<Executions> executions_;
  const Clock::time_point started_at_;
  duckdb::ClientProperties properties_;
  const std::unordered_map<duckdb::idx_t, const duckdb::shared_ptr<duckdb::ArrowTypeExtensionData>>
      extensions_;
  std::shared_ptr<arrow::Schema> schema_;

  std::mutex reading_;
  duckdb::unique_ptr<duckdb::PendingQueryResult> pending_;
  duckdb::unique_ptr<duckdb::QueryResult> result_;

  mutable std::mutex mutex_;
  // Null once the result has ended.
  duckdb::ClientContext* context_;
  Metrics own_;
  Status outcome_;
};

}  // namespace

arrow::Result<std::shared_ptr<SqlResult>> StartStatement(
    duckdb::Connection& connection, std::unique_ptr<duckdb::SQLStatement> statement,
    std::shared_ptr<Executions> executions, Clock::time_point started_at) {
  auto pending =
      connection.PendingQuery(duckdb::unique_ptr<duckdb::SQLStatement>(statement.release()),
                              duckdb::QueryResultOutputType::ALLOW_STREAMING);
  if (pending->HasError()) return ToStatus(pending->GetErrorObject());
  return std::make_shared<StatementResult>(*connection.context, std::move(pending),
                                           std::move(executions), started_at);
}

}  // namespace calve::sql
