#pragma once

#include <arrow/result.h>

#include <compare>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "calve/plan.h"
#include "calve/sql.h"
#include "calve/table.h"
#include "sql/host.h"
#include "sql/lake.h"

namespace calve::sql {

/// Where a table is.
struct Address {
  /// Without a lake, a name that was given, a loan's, or what `Table::Open` takes.
  std::string name;
  std::shared_ptr<Lake> lake;

  auto operator<=>(const Address& other) const = default;
};

/// Chooses a snapshot, as the same members of `ScanOptions` do.
struct Travel {
  std::optional<int64_t> snapshot_id;
  std::optional<std::string> ref;
  std::optional<std::string> as_of;
  std::string timezone = "UTC";
  std::optional<int64_t> since_snapshot_id;
  std::optional<std::string> since_ref;
  bool skip_overwrites = false;

  bool is_now() const { return !snapshot_id && !ref && !as_of; }
  auto operator<=>(const Travel& other) const = default;
};

/// One snapshot of one table. Immutable.
struct Source {
  arrow::FieldVector columns() const {
    return {fields.begin(), fields.begin() + static_cast<ptrdiff_t>(column_count)};
  }

  /// Has every column and no filter, unless a loan chose some.
  ScanOptions options;
  Table table;
  /// The table's columns, then its metadata columns.
  arrow::FieldVector fields;
  size_t column_count = 0;
  /// What the manifest list says, if anything. Under way from the start.
  std::shared_future<ScanSize> likely_size;
  /// Null for a table that SQL opened.
  std::shared_ptr<const SqlLoan> loan;
};

/// Opens each table once for a statement, so that the statement sees one snapshot of it.
/// Thread-safe.
class Tables {
 public:
  explicit Tables(const Host& host)
      : runtime_(host.runtime), storage_(host.storage), prune_(host.prune) {}

  /// Lets `name`, in any letter case, stand for `location`. A loan is kept from now on.
  void Give(const std::string& name, const std::string& location);
  bool IsGiven(const std::string& name) const;
  std::vector<std::string> GivenNames() const;
  /// Null unless the table there is a lent one.
  std::shared_ptr<const SqlLoan> LoanAt(const Address& address) const;

  /// Forgets every table, since it may have changed.
  void Forget();
  /// The same, but leaves those that are still opening to end on their own.
  void Abandon();

  /// These two start the work on another thread, unless this statement already has.
  std::shared_future<arrow::Result<Table>> Open(const Address& address);
  std::shared_future<arrow::Result<std::shared_ptr<const Source>>> Choose(const Address& address,
                                                                          const Travel& travel);

 private:
  Address Resolve(const Address& address) const;

  const Runtime runtime_;
  const StorageOptions storage_;
  const bool prune_;

  mutable std::mutex mutex_;
  /// By name in lower case.
  std::map<std::string, std::string> given_;
  std::vector<std::shared_ptr<const SqlLoan>> loans_;
  std::map<Address, std::shared_future<arrow::Result<Table>>> tables_;
  std::map<std::pair<Address, Travel>,
           std::shared_future<arrow::Result<std::shared_ptr<const Source>>>>
      sources_;
};

}  // namespace calve::sql
