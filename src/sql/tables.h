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

#include "calve/sql.h"
#include "calve/table.h"

namespace calve::sql {

/// Chooses a snapshot, as the same members of `ScanOptions` do.
struct Travel {
  std::optional<int64_t> snapshot_id;
  std::optional<std::string> ref;
  std::optional<std::string> as_of;
  std::string timezone = "UTC";

  auto operator<=>(const Travel& other) const = default;
};

/// One snapshot of one table. Immutable.
struct Source {
  /// Has every column and no filter.
  ScanOptions options;
  Table table;
  /// The table's columns, then its metadata columns.
  arrow::FieldVector fields;
  size_t column_count = 0;
  /// What the manifest list says, if anything. Under way from the start.
  std::shared_future<std::optional<int64_t>> likely_rows;
};

/// Opens each table once for a statement, so that the statement sees one snapshot of it.
/// A name is one of `SqlOptions::tables`, or else what `Table::Open` takes. Thread-safe.
class Tables {
 public:
  Tables(Runtime runtime, const SqlOptions& options);
  ~Tables() { BeginStatement(); }

  /// Forgets every table that may have changed.
  void BeginStatement();

  bool IsGiven(const std::string& name) const;
  bool prunes() const { return prune_; }

  /// These two start the work on another thread, unless this statement already has.
  std::shared_future<arrow::Result<Table>> Open(const std::string& name);
  std::shared_future<arrow::Result<std::shared_ptr<const Source>>> Choose(const std::string& name,
                                                                          const Travel& travel);

 private:
  using OpenTables = std::map<std::string, std::shared_future<arrow::Result<Table>>>;

  std::string LocationOf(const std::string& name) const;

  const Runtime runtime_;
  const StorageOptions storage_;
  const bool prune_;
  /// By name in lower case.
  std::map<std::string, std::string> given_;

  std::mutex mutex_;
  OpenTables tables_;
  /// Those of the last statement with any tables that it named by their metadata file.
  OpenTables unchanging_;
  std::map<std::pair<std::string, Travel>,
           std::shared_future<arrow::Result<std::shared_ptr<const Source>>>>
      sources_;
};

}  // namespace calve::sql
