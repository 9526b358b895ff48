#include "sql/loans.h"

#include <duckdb/common/types/uuid.hpp>
#include <map>
#include <mutex>

namespace calve::sql {
namespace {

struct Loans {
  // DuckDB's threads may outlive the process's destructors.
  static Loans& OfProcess() {
    static auto& loans = *new Loans();
    return loans;
  }

  std::mutex mutex;
  std::map<std::string, std::weak_ptr<const SqlLoan>> by_name;
};

}  // namespace

std::shared_ptr<const SqlLoan> FindLoan(const std::string& name) {
  Loans& loans = Loans::OfProcess();
  const std::scoped_lock lock(loans.mutex);
  const auto found = loans.by_name.find(name);
  return found == loans.by_name.end() ? nullptr : found->second.lock();
}

}  // namespace calve::sql

void calve_lend_to_sql(const std::shared_ptr<const calve::SqlLoan>* loan, std::string* name) {
  // Not to be guessed: a loan carries credentials, and other databases are in this process too.
  *name = "calve-loan-" + duckdb::UUID::ToString(duckdb::UUID::GenerateRandomUUID());
  auto& loans = calve::sql::Loans::OfProcess();
  const std::scoped_lock lock(loans.mutex);
  std::erase_if(loans.by_name, [](const auto& entry) { return entry.second.expired(); });
  loans.by_name[*name] = *loan;
}
