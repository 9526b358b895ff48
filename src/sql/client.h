#pragma once

#include <chrono>
#include <duckdb/common/exception.hpp>
#include <duckdb/main/client_context_state.hpp>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "sql/executions.h"
#include "sql/tables.h"

namespace calve::sql {

/// All that calve holds for one connection, which owns it. Most of that lasts for one statement.
/// `tables`, `executions` and `Keep` are for any thread, and the rest for the one that binds.
class Client final : public duckdb::ClientContextState {
 public:
  /// A catalog of calve's was asked for a table that it does not have. A replacement scan comes
  /// next, and DuckDB does not tell that one of an AT clause.
  struct Miss {
    std::string table;
    Travel travel;
  };

  static constexpr const char* kKey = "calve";

  /// DuckDB tells this one where statements begin and end.
  explicit Client(duckdb::ClientContext& context);
  /// The owner calls `BeginStatement`, and can so open tables before DuckDB starts.
  explicit Client(const Host& host) : tables_(host), has_owner_(true) {}

  static Client& Of(duckdb::ClientContext& context);

  void BeginStatement();
  Tables& tables() { return tables_; }
  std::shared_ptr<Executions> executions();
  /// Until the statement ends.
  void Keep(std::shared_ptr<void> object);
  /// Empty while DuckDB binds a statement without running it.
  const std::string& query() const { return query_; }

  /// Where the table of this name is. Throws if the database may not reach outside itself. The
  /// statement's other tables start to open.
  Address Locate(duckdb::ClientContext& context, const std::string& name);

  /// Waits for what `tables` has started. Throws if the statement is interrupted meanwhile.
  template <typename Value>
  Value Await(const duckdb::ClientContext& context, const std::shared_future<Value>& opening) {
    while (opening.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
      if (!executions()->IsInterrupted(context)) continue;
      tables_.Abandon();
      throw duckdb::InterruptException();
    }
    return opening.get();
  }
  /// Locates, opens and awaits.
  arrow::Result<Table> Open(duckdb::ClientContext& context, const std::string& name) {
    return Await(context, tables_.Open(Locate(context, name)));
  }

  void NoteMiss(Miss miss) { miss_ = std::move(miss); }
  const std::optional<Miss>& miss() const { return miss_; }
  void ForgetMiss() { miss_.reset(); }

  void QueryBegin(duckdb::ClientContext& context) override;
  void QueryEnd() override;
  using ClientContextState::QueryEnd;
  void TransactionCommit(duckdb::MetaTransaction& transaction,
                         duckdb::ClientContext& context) override;
  void TransactionRollback(duckdb::MetaTransaction& transaction,
                           duckdb::ClientContext& context) override;
  using ClientContextState::TransactionRollback;

 private:
  void OnBoundary();

  Tables tables_;
  const bool has_owner_;
  std::string query_;
  bool has_looked_ahead_ = false;
  std::optional<Miss> miss_;

  std::mutex mutex_;
  std::shared_ptr<Executions> executions_ = std::make_shared<Executions>();
  std::vector<std::shared_ptr<void>> kept_;
};

}  // namespace calve::sql
