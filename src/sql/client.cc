#include "sql/client.h"

#include <duckdb/main/client_context.hpp>
#include <duckdb/main/settings.hpp>
#include <duckdb/parser/parser.hpp>

#include "sql/attached_catalog.h"
#include "sql/loans.h"
#include "sql/names.h"

namespace calve::sql {

Client::Client(duckdb::ClientContext& context) : tables_(Host::Of(context)), has_owner_(false) {
  RegisterMetadataTableNames(context);
  // It is made by the first statement that needs it, too late to be told of that one's beginning.
  duckdb::TransactionContext& transaction = context.transaction;
  if (transaction.HasActiveTransaction() &&
      transaction.GetActiveQuery() != duckdb::MAXIMUM_QUERY_ID) {
    query_ = context.GetCurrentQuery();
  }
}

Client& Client::Of(duckdb::ClientContext& context) {
  return *context.registered_state->GetOrCreate<Client>(kKey, context);
}

void Client::BeginStatement() {
  tables_.Forget();
  miss_.reset();
  has_looked_ahead_ = has_owner_;
  const std::scoped_lock lock(mutex_);
  executions_ = std::make_shared<Executions>();
  kept_.clear();
}

std::shared_ptr<Executions> Client::executions() {
  const std::scoped_lock lock(mutex_);
  return executions_;
}

void Client::Keep(std::shared_ptr<void> object) {
  const std::scoped_lock lock(mutex_);
  kept_.push_back(std::move(object));
}

Address Client::Locate(duckdb::ClientContext& context, const std::string& name) {
  executions()->HeedHost();
  const bool reaches_out = duckdb::Settings::Get<duckdb::EnableExternalAccessSetting>(context);
  if (reaches_out && !std::exchange(has_looked_ahead_, true) && !query_.empty()) {
    try {
      duckdb::Parser parser(context);
      parser.ParseQuery(query_);
      for (const auto& statement : parser.statements)
        OpenNamedTables(*statement, tables_, &context);
    } catch (const duckdb::Exception&) {  // NOLINT(bugprone-empty-catch)
      // A client that builds statements may describe them by any text.
    }
  }
  Address address = tables_.IsGiven(name) ? Address{name} : AddressOf(context, name);
  // As with DuckDB's own databases, what was attached before stays readable.
  if (!reaches_out && !address.lake && !FindLoan(name)) {
    throw duckdb::PermissionException("cannot read " + name + ": enable_external_access is off");
  }
  return address;
}

void Client::OnBoundary() {
  if (!has_owner_) BeginStatement();
}

void Client::QueryBegin(duckdb::ClientContext& context) {
  OnBoundary();
  query_ = context.GetCurrentQuery();
}

void Client::QueryEnd() {
  OnBoundary();
  query_.clear();
}

// A statement that is bound and not run has a transaction, and no query.
void Client::TransactionCommit(duckdb::MetaTransaction& /*transaction*/,
                               duckdb::ClientContext& /*context*/) {
  OnBoundary();
}

void Client::TransactionRollback(duckdb::MetaTransaction& /*transaction*/,
                                 duckdb::ClientContext& /*context*/) {
  OnBoundary();
}

}  // namespace calve::sql
