#pragma once

#include <arrow/result.h>

#include <memory>
#include <string>
#include <vector>

#include "calve/options.h"
#include "calve/runtime.h"
#include "calve/scan.h"

namespace calve {

namespace scan {
struct TableState;
}

/// An Iceberg table as one metadata file describes it. Open it again to see later commits.
///
/// Immutable, cheap to copy and thread-safe. It keeps its runtime alive.
class Table {
 public:
  /// `location` is a table's folder or a metadata file, as a path or a URI; or else, where no such
  /// path exists, `namespace.table` in a catalog. Blocks.
  ///
  /// A folder's `version-hint.text` may hold a number or a file's name. From `vN.metadata.json` an
  /// unbroken run of later versions is followed. Where the folder cannot be listed, the hint is
  /// trusted. Where it is missing, senseless, cleaned up, or overtaken by a catalog's `0000N-*`
  /// files, the highest version is opened and `on_notice` told. A folder is refused where two files
  /// have that version, it holds two tables, two styles of name disagree on the newest, or the hint
  /// names a missing file and nothing later is there.
  static arrow::Result<Table> Open(const Runtime& runtime, const std::string& location,
                                   const StorageOptions& options = {});

  /// The metadata file that was opened.
  const std::string& metadata_location() const;
  /// Empty for a table of format version 1 that has none.
  const std::string& uuid() const;

  /// Checks the options against the table. Reads nothing, unless they need snapshots that
  /// `snapshot-loading-mode=refs` left out.
  arrow::Result<Scan> NewScan(const ScanOptions& options = {}) const;

  /// For calve's own use.
  const scan::TableState& state() const { return *state_; }

 private:
  friend class Catalog;
  friend struct scan::TableState;

  explicit Table(std::shared_ptr<const scan::TableState> state) : state_(std::move(state)) {}

  std::shared_ptr<const scan::TableState> state_;
};

/// `Catalog::AllTables` in one call, for the namespace whose full name is `within`.
arrow::Result<std::vector<std::string>> ListTables(const Runtime& runtime,
                                                   const std::string& within = "",
                                                   const StorageOptions& options = {});

}  // namespace calve
