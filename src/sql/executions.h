#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "calve/reader.h"

namespace duckdb {
class ClientContext;
}

namespace calve::sql {

/// The scans that one statement runs. Thread-safe.
class Executions {
 public:
  /// Until it is removed, an interrupt of `context` cancels the reader.
  void Add(const std::shared_ptr<Reader>& reader, const duckdb::ClientContext& context);
  /// Also heeds the interrupts of `calve_watch_sql_interrupts`. On the thread that binds.
  void HeedHost();
  bool IsInterrupted(const duckdb::ClientContext& context) const;
  /// Keeps only its figures: a recursive query can start any number of scans.
  void Remove(const std::shared_ptr<Reader>& reader);
  /// Those that start later too.
  void Cancel();

  Metrics metrics() const;

 private:
  void Watch(const std::stop_token& stop);

  mutable std::mutex mutex_;
  std::map<std::shared_ptr<Reader>, const duckdb::ClientContext*> running_;
  std::optional<Metrics> ended_;
  bool cancelled_ = false;
  std::function<bool()> host_interrupts_;
  std::jthread watcher_;
};

}  // namespace calve::sql
