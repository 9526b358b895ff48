#pragma once

#include <arrow/result.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "calve/options.h"
#include "calve/reader.h"
#include "calve/table.h"

namespace calve {

/// All but `deep` mean what they do in `ScanOptions`. Later releases may add members, so set them
/// by name.
struct CheckOptions {
  std::optional<int64_t> snapshot_id;
  std::optional<std::string> ref;
  std::optional<std::string> as_of;
  std::string timezone = "UTC";
  bool prune = true;
  /// Whether to decode every page of the data and delete files, which costs what a scan does.
  bool deep = false;
};

/// Finds out whether one snapshot is whole and healthy, and gives a row for each finding:
///
///     severity   utf8   `fault`, `advice` or `info`
///     kind       utf8   such as `missing` or `small_files`; docs/check.md lists them
///     file_type  utf8   `manifest_list`, `manifest`, `data`, `position_deletes`,
///                       `equality_deletes` or `deletion_vector`
///     file       utf8   as the table records it
///     partition  utf8   such as `city=Oslo/day=2025-01-31`
///     recorded   int64  what the metadata says, in the unit of the kind
///     actual     int64  what was found
///     files      int64  how many files the finding covers
///     bytes      int64  and their size
///     message    utf8   for people, as is `remedy`; their wording may change
///     remedy     utf8
///
/// Only `severity`, `kind` and `message` are never null. Later releases may add kinds and columns.
/// The last row is the verdict, of the kind `healthy`, `whole` (with advice) or `damaged`.
///
/// A fault of the table is a row, not a failure. The reader fails where it cannot tell, as when a
/// store is out of reach. It reads nothing before the first `ReadNext`, takes nothing from the
/// runtime's cache, ignores `Narrow`, and may outlive `table`. Thread-safe.
arrow::Result<std::shared_ptr<Reader>> Check(const Table& table, const CheckOptions& options = {},
                                             const ReadOptions& read = {});

}  // namespace calve
