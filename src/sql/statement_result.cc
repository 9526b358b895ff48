#include "sql/statement_result.h"

#include <duckdb/main/buffered_data/buffered_data.hpp>
#include <duckdb/main/client_context.hpp>
#include <duckdb/main/connection.hpp>
#include <duckdb/main/query_result_stream.hpp>
#include <mutex>

#include "sql/arrow_export.h"
#include "sql/errors.h"
#include "sql/parameter_casts.h"

namespace calve::sql {
namespace {

using arrow::Status;
using Clock = std::chrono::steady_clock;

SqlResult::Kind KindOf(const duckdb::QueryResult& pending) {
  if (pending.GetStatementType() == duckdb::StatementType::EXPLAIN_STATEMENT) {
    return SqlResult::Kind::kPlan;
  }
  const bool has_rows =
      pending.GetStatementProperties().return_type == duckdb::StatementReturnType::QUERY_RESULT;
  return has_rows ? SqlResult::Kind::kRows : SqlResult::Kind::kOutcome;
}

struct ToValue {
  duckdb::Value operator()(std::monostate /*null*/) const { return duckdb::Value(); }
  duckdb::Value operator()(const auto& value) const { return duckdb::Value::CreateValue(value); }
  duckdb::Value operator()(const std::string& text) const { return {text}; }
};

class StatementResult final : public SqlResult {
 public:
  StatementResult(duckdb::ClientContext& context, duckdb::unique_ptr<duckdb::QueryResult> pending,
                  std::shared_ptr<Executions> executions, Clock::time_point started_at)
      : kind_(KindOf(*pending)),
        executions_(std::move(executions)),
        started_at_(started_at),
        export_(context, pending->GetTypes(), pending->GetNames()),
        pending_(std::move(pending)),
        context_(&context) {}

  Kind kind() const override { return kind_; }
  std::shared_ptr<arrow::Schema> schema() const override { return export_.schema(); }

  arrow::Result<NumberedBatch> NextNumbered() override {
    const std::scoped_lock reading(reading_);
    NumberedBatch next;
    if (const std::scoped_lock lock(mutex_); context_ == nullptr || !outcome_.ok()) {
      ARROW_RETURN_NOT_OK(outcome_);
      return next;
    }
    const Status status = Catching([&] { return Fetch().Value(&next.batch); });
    if (next.batch == nullptr) {
      ARROW_RETURN_NOT_OK(End(status));
      return next;
    }
    const std::scoped_lock lock(mutex_);
    next.number = own_.batches++;
    if (next.number == 0) own_.time_to_first_batch = Elapsed();
    own_.rows += next.batch->num_rows();
    return next;
  }

  Status Close() override {
    const std::scoped_lock reading(reading_);
    if (!pending_ && !stream_) return Status::OK();
    // DuckDB waits for the tasks that still run.
    duckdb::ClientContext& context = *context_;
    context.Interrupt();
    static_cast<void>(End(Status::Invalid("the result is closed")));
    context.ClearInterrupt();
    return Status::OK();
  }

  void Cancel() override {
    const std::scoped_lock lock(mutex_);
    if (outcome_.ok()) outcome_ = Status::Cancelled("the statement was cancelled");
    if (context_ != nullptr) context_->Interrupt();
    executions_->Cancel();
  }

  Status Narrow(const Expression& /*filter*/) override { return Status::OK(); }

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
    const bool can_stream =
        pending_ && pending_->HasBufferedData() &&
        pending_->GetBufferedData().Lifetime() != duckdb::ResultLifetime::RETAINED;
    if (can_stream && kind_ == Kind::kRows) stream_.emplace(std::move(pending_));
    return stream_ ? FetchFrom(*stream_) : FetchFrom(*pending_);
  }

  arrow::Result<std::shared_ptr<arrow::RecordBatch>> FetchFrom(auto& result) {
    decltype(result.Fetch()) chunk;
    try {
      if (!result.HasError()) chunk = result.Fetch();
    } catch (const std::exception&) {
      // What it throws for a failed statement has lost the kind of the failure.
      if (!result.HasError()) throw;
    }
    if (result.HasError()) return ToStatus(result.GetErrorObject());
    if (!chunk || chunk->size() == 0) return nullptr;
    return export_.Convert(*chunk);
  }

  Status End(const Status& status) {
    executions_->Cancel();
    stream_.reset();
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
  const ArrowExport export_;

  std::mutex reading_;
  duckdb::unique_ptr<duckdb::QueryResult> pending_;
  std::optional<duckdb::QueryResultStream<>> stream_;

  mutable std::mutex mutex_;
  // Null once the result has ended.
  duckdb::ClientContext* context_;
  Metrics own_;
  Status outcome_;
};

}  // namespace

arrow::Result<std::shared_ptr<SqlResult>> StartStatement(
    duckdb::Connection& connection, std::unique_ptr<duckdb::SQLStatement> statement,
    const SqlParameters& parameters, std::shared_ptr<Executions> executions,
    Clock::time_point started_at) {
  ParameterValues values;
  for (const auto& [text, value] : parameters) {
    const duckdb::Identifier name(text);
    if (statement->named_param_map.contains(name))
      values.emplace(name, std::visit(ToValue{}, value));
  }
  NoteParameters(*connection.context, values);
  auto pending =
      connection.Submit(duckdb::unique_ptr<duckdb::SQLStatement>(statement.release()), values);
  // A pragma or a PIVOT can stand for several statements, of which the last has the result.
  while (!pending->HasError() && !pending->MetadataAvailable()) {
    const duckdb::QueryResultState state = pending->ExecuteTask();
    if (state == duckdb::QueryResultState::BLOCKED ||
        state == duckdb::QueryResultState::NO_TASKS_AVAILABLE) {
      pending->WaitForTask();
    }
  }
  if (pending->HasError()) return ToStatus(pending->GetErrorObject());
  return std::make_shared<StatementResult>(*connection.context, std::move(pending),
                                           std::move(executions), started_at);
}

}  // namespace calve::sql
