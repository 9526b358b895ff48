#pragma once

#include <arrow/result.h>

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "calve/options.h"
#include "calve/reader.h"
#include "calve/runtime.h"
#include "calve/table.h"

// DuckDB's SQL, with calve as its scan. This is a library of its own: link `calve::sql`.
namespace calve {

/// A plain value. Later releases may add members, so set them by name.
struct SqlOptions {
  /// From a name in SQL, in any letter case, to what `Table::Open` takes.
  std::map<std::string, std::string> tables;
  /// `on_notice` may be called from several threads at once.
  StorageOptions storage;
  /// The limit covers the scans and DuckDB together, and zero means DuckDB's default. The cache is
  /// always on.
  RuntimeOptions runtime;
  /// For each scan. The session decides which threads decode, and how compact the arrays are.
  ReadOptions read;
  /// DuckDB's `TimeZone` setting at the start.
  std::string timezone = "UTC";
  /// As in `ScanOptions`.
  bool prune = true;
};

/// `std::monostate` is NULL. A string takes the type that its place needs, as a quoted one does.
using SqlValue = std::variant<std::monostate, bool, int64_t, double, std::string>;

/// The value of `$name` is under "name". Those of `$1` and of a statement's first `?` are under
/// "1".
using SqlParameters = std::map<std::string, SqlValue>;

/// One statement, running. Its metrics count the rows and batches of the result, and time it from
/// before its tables were opened; the other figures are sums over its scans.
class SqlResult : public Reader {
 public:
  enum class Kind {
    kRows,
    /// From EXPLAIN: the last column holds text for people to read.
    kPlan,
    /// From a statement that is run for its effect, such as SET or COPY.
    kOutcome,
  };

  virtual Kind kind() const = 0;
};

/// A DuckDB database in memory, and one connection to it. For one thread at a time, but for
/// `Interrupt`.
class SqlSession {
 public:
  using Consumer = std::function<arrow::Status(const std::shared_ptr<SqlResult>&)>;

  /// Reads nothing: a table is opened by each statement that names it.
  static arrow::Result<std::unique_ptr<SqlSession>> Open(const SqlOptions& options);

  virtual ~SqlSession() = default;

  /// Runs the statements in turn, up to the first failure, or none if one of them does not parse.
  /// `consume` gets each one's result, which is closed when it returns: a statement is sure to have
  /// had its effect only if its result was read to the end. Each statement takes the `parameters`
  /// that it names. The session can be used after a failure.
  virtual arrow::Status Execute(const std::string& statements, const Consumer& consume,
                                const SqlParameters& parameters = {}) = 0;

  /// Makes the `Execute` under way, if any, fail as cancelled. From any thread, but not from a
  /// signal handler.
  virtual void Interrupt() = 0;

  /// How much of `text` is whole statements: up to and with its last `;` outside strings, quoted
  /// names and comments. All of it if only blanks and comments follow that, or it has no more.
  virtual size_t CompleteLength(const std::string& text) const = 0;

  /// The words that begin with `start`, in any letter case, sorted: keywords, functions, tables,
  /// and the columns of the tables that `statement` names. It need not parse. May ask a catalog,
  /// and open those tables; what fails, or takes over a second, is left out.
  virtual std::vector<std::string> Completions(const std::string& statement,
                                               const std::string& start) = 0;

  /// The folder that DuckDB spills to, which only this user can enter. It is made by
  /// the first statement and goes with the session; a program that exits sooner should remove it.
  virtual const std::string& spill_directory() const = 0;
};

/// An open table, for any DuckDB in this process that has calve's extension.
struct SqlLoan {
  Table table;
  /// Of the table, SQL sees only these rows and columns. It must have no limit.
  ScanOptions scan;
  ReadOptions read;
  /// If set, it is given each execution, on one of DuckDB's threads.
  std::function<void(const std::shared_ptr<Reader>&)> on_read;
};

}  // namespace calve

/// For a host that looks for an interrupt on the thread that runs a statement, and so cannot while
/// that waits in a scan. `watch` is called on that thread. What it gives, unless empty, is asked
/// from another whether to cancel the scans, until the statement ends.
extern "C" void calve_watch_sql_interrupts(std::function<bool()> (*watch)());

/// Gives the name by which `calve_scan` reads the loan, for as long as the caller keeps it.
extern "C" void calve_lend_to_sql(const std::shared_ptr<const calve::SqlLoan>* loan,
                                  std::string* name);

/// `SqlSession::Open`, under a name that a program can look up if it loads the library on demand.
extern "C" void calve_open_sql_session(const calve::SqlOptions* options,
                                       arrow::Result<std::unique_ptr<calve::SqlSession>>* session);
