#pragma once

#include <memory>
#include <mutex>
#include <set>

#include "calve/options.h"
#include "calve/reader.h"
#include "sql/tables.h"

namespace duckdb {
class DatabaseInstance;
struct DBConfig;
}  // namespace duckdb

namespace calve::sql {

/// The scans that one statement runs. Thread-safe.
class Executions {
 public:
  void Add(const std::shared_ptr<Reader>& reader) {
    const std::scoped_lock lock(mutex_);
    if (cancelled_) reader->Cancel();
    running_.insert(reader);
  }

  /// Keeps only its figures: a recursive query can start any number of scans.
  void Remove(const std::shared_ptr<Reader>& reader) {
    const std::scoped_lock lock(mutex_);
    Include(*reader, ended_);
    running_.erase(reader);
  }

  /// Those that start later too.
  void Cancel() {
    const std::scoped_lock lock(mutex_);
    cancelled_ = true;
    for (const auto& reader : running_) reader->Cancel();
  }

  Metrics metrics() const {
    const std::scoped_lock lock(mutex_);
    std::optional<Metrics> sum = ended_;
    for (const auto& reader : running_) Include(*reader, sum);
    return sum.value_or(Metrics{});
  }

 private:
  static void Include(const Reader& reader, std::optional<Metrics>& sum) {
    if (sum) {
      sum->Add(reader.metrics());
    } else {
      sum = reader.metrics();
    }
  }

  mutable std::mutex mutex_;
  std::set<std::shared_ptr<Reader>> running_;
  std::optional<Metrics> ended_;
  bool cancelled_ = false;
};

/// What a session lends to the functions that it registers with DuckDB. It outlives the database.
struct Host {
  Tables tables;
  /// With the number of threads filled in.
  const ReadOptions read;

  // Of the current statement. They change only between statements.
  std::shared_ptr<Executions> executions;
  bool has_at_clause = false;
};

/// Adds `calve_scan` and the other table functions. `host` must outlive the database.
void RegisterFunctions(duckdb::DatabaseInstance& database, Host& host);

}  // namespace calve::sql
